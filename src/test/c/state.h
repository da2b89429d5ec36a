// The state file as C sees it, made from calls.def and cells.def.
#ifndef STAND_IN_STATE_H_
#define STAND_IN_STATE_H_

#include "abi.h"

// Volatile, since another process writes it.
typedef volatile u64 cell;

// clang-format off
enum call {
  kEveryFunction,
#define FUNCTION(symbol, since) k_##symbol,
#define FIELD(id, since, type) kField##id,
#include "calls.def"
#undef FUNCTION
#undef FIELD
  kCalls,
  kFirstField = k_nvmlDeviceGetFieldValues + 1,
  kFields = kCalls - kFirstField,
};

#define CONSTANT(name, value) enum { name = value };
#define NODE(name) NODE_ARRAY(name, 1)
#define NODE_ARRAY(name, length)
#define GPU(name) GPU_ARRAY(name, 1)
#define GPU_ARRAY(name, length)
#include "cells.def"
#undef CONSTANT
#define CONSTANT(name, value)

#undef GPU
#undef GPU_ARRAY
#define GPU(name) cell name;
#define GPU_ARRAY(name, length) cell name[length];
struct gpu {
#include "cells.def"
};
#undef GPU
#undef GPU_ARRAY
#define GPU(name)
#define GPU_ARRAY(name, length)

#undef NODE
#undef NODE_ARRAY
#define NODE(name) cell name;
#define NODE_ARRAY(name, length) cell name[length];
struct node {
#include "cells.def"
  struct gpu gpus[kGpus];
};
// clang-format on

extern struct node *node;

// Empty when the file could not be mapped.
extern char state_path[];

// Brackets the reading of cells that belong together:
//   do { revision = begin_read(gpu); ... } while (changed_since(gpu, revision));
u64 begin_read(const struct gpu *gpu);
int changed_since(const struct gpu *gpu, u64 revision);

#endif  // STAND_IN_STATE_H_
