// What every exported function does first: count itself, check its handle, and play any fault.
#ifndef STAND_IN_CALL_H_
#define STAND_IN_CALL_H_

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "state.h"

// Memory that a function fills. A list of them ends with kEnd.
struct output {
  void *start;
  size_t bytes;
};
#define kEnd \
  { NULL, (size_t)-1 }
#define OUT(pointer) \
  { pointer, sizeof *(pointer) }
#define OUT_ARRAY(pointer, count) \
  { pointer, (pointer) ? (count) * sizeof *(pointer) : 0 }
#define NO_OUTPUT \
  { NULL, 0 }

// Handles are numbers and never addresses, so a wrong one is refused instead of followed.
enum handle_kind { kDeviceHandle = 1, kEventSetHandle, kSampleHandle };
void *make_handle(enum handle_kind kind, u32 number);
// -1 unless the handle is of this kind and was made since the last shutdown.
int handle_number(enum handle_kind kind, const void *handle);

enum { kWholeGpu = -1 };
nvmlDevice_t device_handle(const struct gpu *gpu, int mig);

struct target {
  struct gpu *gpu;
  int mig;
};

// These return false when the call is over, with its result in *code.
bool enter(enum call call, struct gpu *gpu, const struct output *outputs, nvmlReturn_t *code);
bool enter_device(enum call call, nvmlDevice_t device, bool takes_mig, const struct output *outputs,
                  struct target *target, nvmlReturn_t *code);

// For a function that takes no device. `owner` is the GPU that it concerns, or NULL.
#define ENTER(symbol, owner, ...) \
  nvmlReturn_t code;              \
  if (!enter(k_##symbol, owner, (struct output[]){__VA_ARGS__, kEnd}, &code)) return code

// For a function of `device`. Declares `gpu` and `target`.
#define ENTER_DEVICE(call, takes_mig, ...)                                                  \
  struct target target;                                                                     \
  nvmlReturn_t code;                                                                        \
  if (!enter_device(call, device, takes_mig, (struct output[]){__VA_ARGS__, kEnd}, &target, \
                    &code))                                                                 \
    return code;                                                                            \
  struct gpu *gpu __attribute__((unused)) = target.gpu
#define ENTER_GPU(symbol, ...) ENTER_DEVICE(k_##symbol, false, __VA_ARGS__)
#define ENTER_GPU_OR_MIG(symbol, ...) ENTER_DEVICE(k_##symbol, true, __VA_ARGS__)

// Defines a function that gives one cell.
#define READING(symbol, type, name)                       \
  nvmlReturn_t symbol(nvmlDevice_t device, type *value) { \
    ENTER_GPU(symbol, OUT(value));                        \
    *value = gpu->name;                                   \
    return NVML_SUCCESS;                                  \
  }

#define REQUIRE(condition, otherwise) \
  if (!(condition)) return otherwise
#define REQUIRE_ARGUMENT(condition) REQUIRE(condition, NVML_ERROR_INVALID_ARGUMENT)
#define REQUIRE_SUPPORT(condition) REQUIRE(condition, NVML_ERROR_NOT_SUPPORTED)
#define REQUIRE_VERSION(pointer, number)                              \
  REQUIRE((pointer)->version == (sizeof *(pointer) | (number) << 24), \
          NVML_ERROR_ARGUMENT_VERSION_MISMATCH)

// Odd from the first init to the last shutdown. It rises at both.
extern _Atomic u32 epoch;

u64 now_ns(clockid_t clock);

// Shared between subjects.
nvmlReturn_t copy_text(const cell *text, char *buffer, u32 capacity);
void describe_pci(u64 address, u32 device_id, nvmlPciInfo_t *pci);
u64 energy_mj(const struct gpu *gpu);
void free_event_sets(void);

#endif  // STAND_IN_CALL_H_
