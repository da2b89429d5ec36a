// Maps the state file when the library is loaded.
#define _GNU_SOURCE
#include "state.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct node no_node;
struct node *node = &no_node;
char state_path[PATH_MAX];

// A test that loads the library into its own JVM cannot set a variable, hence the second way.
static void find_state(void) {
  const char *named = getenv("NVML_STAND_IN_STATE");
  Dl_info library;
  if (named) {
    snprintf(state_path, PATH_MAX, "%s", named);
  } else if (dladdr(&no_node, &library)) {
    snprintf(state_path, PATH_MAX, "%s.state", library.dli_fname);
  }
}

__attribute__((constructor)) static void map_state(void) {
  find_state();
  void *mapped = MAP_FAILED;
  int file = open(state_path, O_RDWR | O_CLOEXEC);
  if (file >= 0) {
    if (lseek(file, 0, SEEK_END) == sizeof *node) {
      mapped = mmap(NULL, sizeof *node, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    close(file);
  }
  if (mapped == MAP_FAILED) {
    fprintf(stderr,
            "NVML stand-in: %s is no writable state file of %zu bytes. Set NVML_STAND_IN_STATE.\n",
            state_path, sizeof *node);
    state_path[0] = '\0';
  } else {
    node = mapped;
  }
}

u64 begin_read(const struct gpu *gpu) {
  u64 revision;
  while ((revision = gpu->revision) % 2) sched_yield();
  atomic_thread_fence(memory_order_acquire);
  return revision;
}

int changed_since(const struct gpu *gpu, u64 revision) {
  atomic_thread_fence(memory_order_acquire);
  return gpu->revision != revision;
}
