// A stand-in for libcuda.so.1 that refuses what the real one would, and runs the real kernels'
// source on the processor. Its timers count the work done, so its speeds are exact on any machine.
// CudaStandIn.java writes `cards` beside it, in lines of "UUID setting number", read at cuInit.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static unsigned long long thread, threads;
static inline unsigned long long *word(unsigned long long address);
#define KERNEL static void
#define THREAD thread
#define THREADS threads
#define WORD word
#define RAISE(word, value) *(word) = *(word) > (value) ? *(word) : (value)
#include "../../../main/cuda/kernels.c"

enum { kInvalid = 1, kNoMemory = 2, kNoInit = 3, kNoDevice = 100, kNoContext = 201 };
enum { kFirstDevice = 100, kMostCards = 64, kMostSettings = 1024, kBlocks = 64, kLarge = 1 << 20 };

#define REQUIRE(condition, code) \
  if (!(condition)) return code
#define ENTER(on)                         \
  REQUIRE(on, kNoContext);                \
  int injected = trouble((on), __func__); \
  REQUIRE(!injected, injected)

// A card is its own context.
typedef struct {
  char uuid[48];
  u64 used;
  bool reaches_peer;
} Card;

static Card cards[kMostCards];
static int card_count;
static _Thread_local Card *current;
static struct {
  char uuid[48], name[64];
  u64 value;
} settings[kMostSettings];

// Blocks lie 4 GiB apart, so that a small card has high address lines too. The large ones, which
// alone have faults, come first.
static struct Block {
  char *bytes;
  u64 size, stuck;
  Card *card;
} blocks[kBlocks];
static const u64 kBase = 0x7f0000000000;

static char *pinned;
static double seconds;

static u64 setting(const Card *card, const char *name, const char *suffix) {
  char whole[64];
  snprintf(whole, sizeof whole, "%s%s", name, suffix);
  for (int i = 0; i < kMostSettings && *settings[i].uuid; i++) {
    if (!strcmp(settings[i].uuid, card->uuid) && !strcmp(settings[i].name, whole)) {
      return settings[i].value;
    }
  }
  return 0;
}

static u64 get(const char *name) { return setting(current, name, ""); }

static int trouble(const Card *card, const char *function) {
  while (setting(card, function, ".hangs")) pause();
  if (setting(card, function, ".killed")) raise(SIGKILL);
  if (setting(card, function, ".crashes")) *(volatile int *)kBase = 0;
  return setting(card, function, ".fails");
}

static FILE *beside(const char *name, const char *mode) {
  Dl_info self;
  char folder[4096], path[4200];
  dladdr(cards, &self);
  snprintf(folder, sizeof folder, "%s", self.dli_fname);
  snprintf(path, sizeof path, "%s/%s", dirname(folder), name);
  return fopen(path, mode);
}

static void note(const char *file, const Card *card) {
  FILE *log = beside(file, "a");
  if (!log) return;
  fprintf(log, "%s\n", card->uuid);
  fclose(log);
}

static Card *card_of(int device) {
  device -= kFirstDevice;
  return device >= 0 && device < card_count ? &cards[device] : NULL;
}

static struct Block *block_at(u64 address, u64 bytes) {
  u64 slot = (address - kBase) >> 32;
  return slot < kBlocks && (unsigned)address + bytes <= blocks[slot].size ? &blocks[slot] : NULL;
}

static inline u64 *word(u64 address) {
  struct Block *block = block_at(address, 8);
  if (!block) abort();
  if (block->stuck && block_at(address & ~block->stuck, 8)) {
    address &= ~block->stuck;
    block = block_at(address, 8);
  }
  return (u64 *)(block->bytes + (unsigned)address);
}

int cuInit(unsigned flags) {
  FILE *file = beside("cards", "r");
  REQUIRE(file && !flags, kInvalid);
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  card_count = 0;
  for (int i = 0; i < kMostSettings; i++) {
    __auto_type s = &settings[i];
    if (fscanf(file, "%47s %63s %llu", s->uuid, s->name, &s->value) != 3) break;
    if (!strcmp(s->name, "shown") && s->value && (!visible || strstr(visible, s->uuid))) {
      strcpy(cards[card_count++].uuid, s->uuid);
    }
  }
  fclose(file);
  for (int i = 0; i < card_count; i++) {
    note("initialised", &cards[i]);
    int injected = trouble(&cards[i], __func__);
    REQUIRE(!injected, injected);
  }
  return card_count ? 0 : kNoDevice;
}

int cuGetErrorName(int code, const char **name) {
  *name = code == 214 ? "CUDA_ERROR_ECC_UNCORRECTABLE" : NULL;
  return *name ? 0 : kInvalid;
}

int cuDeviceGetCount(int *count) {
  *count = card_count;
  return card_count ? 0 : kNoInit;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = kFirstDevice + ordinal;
  return card_of(*device) ? 0 : kInvalid;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device) {
  REQUIRE(card_of(device), kInvalid);
  const char *digits = card_of(device)->uuid + strlen("GPU");
  for (int i = 0; i < 16; i++, digits += 2) {
    digits += *digits == '-';
    sscanf(digits, "%2hhx", &uuid[i]);
  }
  return 0;
}

int cuDeviceGetPCIBusId(char *text, int length, int device) {
  REQUIRE(card_of(device), kInvalid);
  snprintf(text, length, "FFFF:%02X:00.0", device);
  return 0;
}

// One small multiprocessor.
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  REQUIRE(card_of(device) && (attribute == 16 || attribute == 18 || attribute == 39), kInvalid);
  *value = attribute == 16 ? 1 : attribute == 39 ? 128 : setting(card_of(device), "integrated", "");
  return 0;
}

int cuDevicePrimaryCtxRetain(Card **made, int device) {
  ENTER(*made = card_of(device));
  note("contexts", *made);
  return 0;
}

int cuCtxSetCurrent(Card *wanted) {
  REQUIRE(wanted >= cards && wanted < cards + card_count, kNoContext);
  current = wanted;
  return 0;
}

int cuCtxEnablePeerAccess(Card *peer, unsigned flags) {
  ENTER(current);
  REQUIRE(peer != current && !flags, kInvalid);
  current->reaches_peer = true;
  return 0;
}

int cuCtxSynchronize(void) {
  ENTER(current);
  return 0;
}

int cuModuleLoadData(char **made, const char *image) {
  ENTER(current);
  if (!getenv("CUDA_CACHE_DISABLE")) note("cached", current);
  *made = strdup(image);
  return 0;
}

int cuModuleGetFunction(char **found, char *module, const char *name) {
  char entry[64];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  REQUIRE(*found = strstr(module, entry), kInvalid);
  *found += strlen(".entry ");
  return 0;
}

int cuMemGetInfo_v2(u64 *unused, u64 *total) {
  ENTER(current);
  *total = get("memory");
  *unused = *total - get("taken") - current->used;
  return 0;
}

int cuMemAlloc_v2(u64 *address, u64 bytes) {
  ENTER(current);
  u64 slot = bytes >= kLarge ? 0 : kBlocks / 2;
  while (slot < kBlocks && blocks[slot].size) slot++;
  REQUIRE(slot < kBlocks && get("taken") + get("withheld") + current->used + bytes <= get("memory"),
          kNoMemory);
  blocks[slot] = (struct Block){malloc(bytes), bytes, bytes >= kLarge ? get("stuck") : 0, current};
  memset(blocks[slot].bytes, 0x5a, bytes < kLarge ? bytes : kLarge);
  current->used += bytes;
  *address = kBase + (slot << 32);
  return 0;
}

int cuMemFree_v2(u64 address) {
  struct Block *block = block_at(address, 1);
  REQUIRE(block && !(unsigned)address, kInvalid);
  block->card->used -= block->size;
  block->size = 0;
  free(block->bytes);
  return 0;
}

int cuMemAllocHost_v2(char **address, u64 bytes) {
  ENTER(current);
  *address = pinned = malloc(bytes);
  return 0;
}

static char *bytes_at(u64 address, u64 bytes) {
  struct Block *block = block_at(address, bytes);
  return block ? block->bytes + (unsigned)address : NULL;
}

// Only the start, to spare the tests' processors.
int cuMemsetD8_v2(u64 address, unsigned char value, u64 bytes) {
  REQUIRE(bytes && block_at(address, bytes), kInvalid);
  memset(bytes_at(address, bytes), value, bytes < kLarge ? bytes : kLarge);
  return 0;
}

int cuMemcpyDtoH_v2(void *to, u64 from, u64 bytes) {
  ENTER(current);
  REQUIRE(block_at(from, bytes), kInvalid);
  memcpy(to, bytes_at(from, bytes), bytes);
  return 0;
}

static int copy(char *to, const char *from, u64 bytes, const char *link) {
  REQUIRE(to && from, kInvalid);
  if (!setting(current, link, ".drops")) memcpy(to, from, bytes);
  to[bytes / 2] ^= setting(current, link, ".flips");
  seconds += (double)bytes / setting(current, link, ".speed");
  return 0;
}

int cuMemcpyDtoHAsync_v2(char *to, u64 from, u64 bytes, void *stream) {
  ENTER(current);
  REQUIRE(to == pinned && !stream, kInvalid);
  return copy(to, bytes_at(from, bytes), bytes, "to-host");
}

int cuMemcpyHtoDAsync_v2(u64 to, const char *from, u64 bytes, void *stream) {
  ENTER(current);
  REQUIRE(from == pinned && !stream, kInvalid);
  return copy(bytes_at(to, bytes), from, bytes, "from-host");
}

// As with the real one, a copy goes through the host unless peer access was enabled.
int cuMemcpyPeerAsync(u64 to, Card *target, u64 from, Card *source, u64 bytes, void *stream) {
  ENTER(current);
  REQUIRE(block_at(to, bytes) && block_at(to, bytes)->card == target && !stream, kInvalid);
  REQUIRE(block_at(from, bytes) && block_at(from, bytes)->card == source, kInvalid);
  const char *link = source == current ? "to-peer" : "from-peer";
  return copy(bytes_at(to, bytes), bytes_at(from, bytes), bytes,
              source->reaches_peer ? link : "to-host");
}

int cuEventCreate(double **event, unsigned flags) {
  REQUIRE(current && flags <= 1, kInvalid);
  *event = calloc(1, sizeof **event);
  return 0;
}

int cuEventRecord(double *event, void *stream) {
  REQUIRE(!stream, kInvalid);
  *event = seconds;
  return 0;
}

// The pause leaves the processor to other tests.
int cuEventSynchronize(double *event) {
  ENTER(current);
  usleep(20000);
  return event ? 0 : kInvalid;
}

int cuEventElapsedTime(float *milliseconds, double *start, double *end) {
  *milliseconds = (*end - *start) * 1e3;
  return 0;
}

// One cell of the tested memory holds a bit at one value, whatever was written.
static void spoil(u64 start, u64 words, u64 first) {
  u64 index = get("cell") / 8 - first;
  if (index < words) *word(start + 8 * index) |= get("cell.ones");
  if (index < words) *word(start + 8 * index) &= ~get("cell.zeros");
}

int cuLaunchKernel(const char *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, u64 **p, void **extra) {
  ENTER(current);
  REQUIRE(grid_x && block_x && block_x <= 1024, kInvalid);
  REQUIRE(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1, kInvalid);
  REQUIRE(!shared && !stream && !extra, kInvalid);
  threads = (u64)grid_x * block_x;
  if (!strncmp(kernel, "burn(", 5)) {
    static u64 launches;
    for (thread = 0; thread < threads; thread++) burn(*p[0], *p[1]);
    if (++launches == get("wrong-sum")) *word(*p[0] + 8 * (threads - 1)) ^= 1;
    seconds += 2. * kChains * *p[1] * threads / get("arithmetic.speed");
    return 0;
  }
  bool checks = !strncmp(kernel, "check(", 6);
  for (thread = get("idle-threads"); thread < threads; thread++) {
    if (checks) check(*p[0], *p[1], *p[2], *p[3], *p[4], *p[5]);
    if (!checks) fill(*p[0], *p[1], *p[2], *p[3], *p[4]);
  }
  if (!checks) spoil(*p[0], *p[1], *p[2]);
  seconds += 8. * *p[1] / get("memory.speed");
  return 0;
}
