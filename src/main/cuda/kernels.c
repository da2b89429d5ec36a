// The kernels of the built-in test. `compile` turns them into kernels.ptx, which the driver
// compiles for whichever card it has. The tests' stand-in for libcuda includes this same file.
typedef unsigned long long u64;

#ifdef __NVPTX__
#define KERNEL __attribute__((nvptx_kernel)) void
#define THREAD                                                           \
  ((u64)__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + \
   __nvvm_read_ptx_sreg_tid_x())
#define THREADS ((u64)__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x())
#define WORD(address) ((__attribute__((address_space(1))) u64 *)(address))
#define RAISE(word, value) __atomic_fetch_max(word, value, __ATOMIC_RELAXED)
#endif

enum { kSeeds = 64, kChains = 8, kDoubleRounds = 32 };

// A factor of 0 gives a constant, 8 the word's own offset, and a large odd one noise.
static u64 pattern(u64 index, u64 factor, u64 mask) { return index * factor ^ mask; }

// `first` is the index of the word at `start` among all that are tested.
KERNEL fill(u64 start, u64 words, u64 first, u64 factor, u64 mask) {
  for (u64 i = THREAD; i < words; i += THREADS) {
    *WORD(start + 8 * i) = pattern(first + i, factor, mask);
  }
}

// The tally is three words: how many were right, the complement of the first wrong one's index, and
// the bits that differed. It counts the right ones, so that a thread which never ran shows too.
KERNEL check(u64 start, u64 words, u64 first, u64 factor, u64 mask, u64 tally) {
  u64 right = 0, earliest = 0, bits = 0;
  for (u64 i = THREAD; i < words; i += THREADS) {
    u64 difference = *WORD(start + 8 * i) ^ pattern(first + i, factor, mask);
    right += !difference;
    if (difference && !bits) earliest = ~(first + i);
    bits |= difference;
  }
  __atomic_fetch_add(WORD(tally), right, __ATOMIC_RELAXED);
  if (bits) {
    RAISE(WORD(tally + 8), earliest);
    __atomic_fetch_or(WORD(tally + 16), bits, __ATOMIC_RELAXED);
  }
}

// x * x - 1.9 is chaotic and stays within 1.9, so its bits keep toggling and an error grows. Each
// launch adds to the thread's sum, so that the host checks many launches with one look.
KERNEL burn(u64 sums, u64 rounds) {
  float x[kChains];
  for (int c = 0; c < kChains; c++) {
    x[c] = (float)(THREAD % kSeeds * kChains + c) / (kSeeds * kChains);
  }
#pragma GCC unroll 32
  for (unsigned round = 0; round < (unsigned)rounds; round++) {
    for (int c = 0; c < kChains; c++) x[c] = __builtin_fmaf(x[c], x[c], -1.9f);
  }
  // The units for integers and doubles have a short turn.
  u64 digest = 0;
  for (int c = 0; c < kChains; c++) digest = digest * 1000003 + (u64)(long long)(x[c] * 0x1p40f);
  double y = (double)(digest >> 32) * 0x1p-32;
  for (int round = 0; round < kDoubleRounds; round++) y = __builtin_fma(y, y, -1.9);
  *WORD(sums + 8 * THREAD) += digest ^ (u64)(long long)(y * 0x1p60);
}
