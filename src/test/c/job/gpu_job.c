// A batch job that loads the stand-in's cards that it was given, so the truth about it is exact.
// Usage: gpu_job STATE_FILE SECONDS PERCENT WATTS PEAK_MIB
// It adds its load to each card, holds the peak for its middle third and half of it otherwise, and
// prints the seconds for which it ran and for which it waited for a CPU. SIGUSR1 ends a third.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../state.h"

struct node *node;
static int state_file;
static sigset_t go_on;

static u64 now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void sleep_until(u64 ns) {
  u64 now = now_ns(), left = ns > now ? ns - now : 0;
  sigtimedwait(&go_on, NULL, &(struct timespec){left / 1000000000, left % 1000000000});
}

// The list has CUDA0 and the like, short ids or UUIDs.
static int is_given(u64 place) {
  char list[1024];
  snprintf(list, sizeof list, "%s", getenv("_CONDOR_AssignedGPUs"));
  const char *uuid = (const char *)&node->gpus[place].uuid[1];
  for (char *id = strtok(list, ", "); id; id = strtok(NULL, ", ")) {
    if (*id == 'G' ? strncmp(uuid, id, strlen(id)) == 0 : (u64)atoi(id + strlen("CUDA")) == place)
      return 1;
  }
  return 0;
}

static void add_to_card(struct gpu *gpu, long percent, long milliwatts, long bytes) {
  u64 now = now_ns();
  gpu->energy_mj += (now - gpu->energy_since_ns) / 1000 * gpu->energy_rate_mw / 1000000;
  gpu->energy_since_ns = now;
  gpu->energy_rate_mw += milliwatts;
  gpu->power_instant_mw = gpu->power_average_mw = gpu->energy_rate_mw;
  gpu->utilization += percent;
  gpu->memory_used += bytes;
}

static void add_to_process(struct gpu *gpu, long percent, long bytes) {
  int entry = 0;
  while (gpu->process_pid[entry] && gpu->process_pid[entry] != (u64)getpid()) entry++;
  gpu->process_pid[entry] = getpid();
  gpu->process_sm[entry] += percent;
  gpu->process_memory[entry] += bytes;
  gpu->process_lists[entry] = gpu->process_memory[entry] ? kCompute : 0;
}

static void add(long percent, long milliwatts, long bytes) {
  flock(state_file, LOCK_EX);
  for (u64 place = 0; place < node->gpu_count; place++) {
    if (!is_given(place)) continue;
    struct gpu *gpu = &node->gpus[place];
    gpu->revision++;
    add_to_card(gpu, percent, milliwatts, bytes);
    add_to_process(gpu, percent, bytes);
    gpu->revision++;
  }
  flock(state_file, LOCK_UN);
}

static double seconds_starved(void) {
  double ns = 0;
  FILE *file = fopen("/proc/self/schedstat", "r");
  return file && fscanf(file, "%*f %lf", &ns) == 1 ? ns / 1e9 : 0;
}

int main(int count, char **words) {
  u64 start = now_ns();
  sigaddset(&go_on, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go_on, NULL);
  if (count != 6 || (state_file = open(words[1], O_RDWR)) < 0) return 2;
  node = mmap(NULL, sizeof *node, PROT_READ | PROT_WRITE, MAP_SHARED, state_file, 0);
  if (node == MAP_FAILED) return 2;
  u64 third = atof(words[2]) * 1e9 / 3;
  long percent = atol(words[3]), milliwatts = atol(words[4]) * 1000, half = atol(words[5]) << 19;

  add(percent, milliwatts, half);
  sleep_until(start + third);
  add(0, 0, half);
  sleep_until(start + 2 * third);
  add(0, 0, -half);
  sleep_until(start + 3 * third);
  add(-percent, -milliwatts, -half);
  printf("%.3f %.3f\n", (now_ns() - start) / 1e9, seconds_starved());
  return 0;
}
