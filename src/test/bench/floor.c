// The least that gpukeeper's sampling could cost: the same NVML calls at the same rates, from one
// loop that does nothing with the answers. The benchmark checks that the calls are the same.
#include <stdio.h>
#include <time.h>

#include "../c/abi.h"

// Old-style declarations, since every argument is a pointer or an integer.
#define FUNCTION(symbol, since) nvmlReturn_t symbol();
#define FIELD(id, since, type)
#include "../c/calls.def"

enum { kMostGpus = 128, kLinks = 18, kMostLinks = 36, kAllLinks = -1, kProcesses = 64 };

#define VERSIONED(type, number) (&(type){.version = sizeof(type) | (number) << 24})

static struct card {
  nvmlDevice_t device;
  nvmlGpmSample_t samples[2];
  u32 slow_visits;
} cards[kMostGpus];

static u64 out[1024];

static void field(nvmlDevice_t device, u32 id, u32 scope) {
  nvmlDeviceGetFieldValues(device, 1, &(nvmlFieldValue_t){.fieldId = id, .scopeId = scope});
}

static void link_counters(nvmlDevice_t device) {
  nvmlFieldValue_t fields[2 + 3 * kLinks] = {{.fieldId = 138, .scopeId = kAllLinks},
                                             {.fieldId = 139, .scopeId = kAllLinks}};
  for (u32 i = 0; i < 3 * kLinks; i++) {
    fields[2 + i] = (nvmlFieldValue_t){.fieldId = 161 + i / kLinks, .scopeId = i % kLinks};
  }
  nvmlDeviceGetFieldValues(device, 2 + 3 * kLinks, fields);
}

static void fast(nvmlDevice_t device, u64 round) {
  field(device, 186, 0);
  if (round % 3) return;
  nvmlDeviceGetUtilizationRates(device, out);
  nvmlDeviceGetMemoryInfo_v2(device, VERSIONED(nvmlMemory_v2_t, 2));
}

static void each_second(nvmlDevice_t device) {
  nvmlDeviceGetTotalEnergyConsumption(device, out);
  nvmlDeviceGetTemperatureV(device, VERSIONED(nvmlTemperature_t, 1));
  nvmlDeviceGetFieldValues(device, 2, (nvmlFieldValue_t[]){{.fieldId = 82}, {.fieldId = 230}});
  for (u32 clock = 0; clock < 3; clock++) nvmlDeviceGetClockInfo(device, clock, out);
  nvmlDeviceGetPerformanceState(device, out);
  nvmlDeviceGetCurrentClocksEventReasons(device, out);
}

static void profile(struct card *card) {
  static const u32 kIds[] = {1, 2, 3, 5, 10};
  static nvmlGpmMetricsGet_t query = {.version = 1, .numMetrics = sizeof kIds / sizeof *kIds};
  query.sample1 = card->samples[card->slow_visits % 2];
  query.sample2 = card->samples[(card->slow_visits + 1) % 2];
  for (u32 i = 0; i < query.numMetrics; i++) query.metrics[i].metricId = kIds[i];
  nvmlGpmQueryDeviceSupport(card->device, &(nvmlGpmSupport_t){.version = 1});
  nvmlGpmSampleGet(card->device, query.sample2);
  nvmlGpmMetricsGet(&query);
}

// Once a minute: what hardly changes, and what this card lacks.
static void ask_all_again(nvmlDevice_t device) {
  nvmlDeviceGetPowerManagementDefaultLimit(device, out);
  for (u32 clock = 0; clock < 3; clock++) nvmlDeviceGetMaxClockInfo(device, clock, out);
  nvmlDeviceGetTemperatureThreshold(device, 1, out);
  nvmlDeviceGetMaxPcieLinkGeneration(device, out);
  nvmlDeviceGetMaxPcieLinkWidth(device, out);
  nvmlDeviceGetC2cModeInfoV(device, out);
  nvmlDeviceGetGridLicensableFeatures_v4(device, out);
  nvmlDeviceGetFanSpeed(device, out);
  nvmlDeviceGetRetiredPages(device, 0, &(u32){1024}, out);
  nvmlDeviceGetRetiredPagesPendingStatus(device, out);
  for (u32 link = kLinks; link < kMostLinks; link++) nvmlDeviceGetNvLinkState(device, link, out);
}

static void slow(struct card *card) {
  nvmlDevice_t device = card->device;
  nvmlDeviceGetEnforcedPowerLimit(device, out);
  nvmlDeviceGetEncoderUtilization(device, out, out + 1);
  nvmlDeviceGetDecoderUtilization(device, out, out + 1);
  for (u32 clock = 0; clock < 3; clock += 2) nvmlDeviceGetApplicationsClock(device, clock, out);
  nvmlDeviceGetMigMode(device, out, out + 1);
  nvmlDeviceGetCurrPcieLinkGeneration(device, out);
  nvmlDeviceGetCurrPcieLinkWidth(device, out);
  nvmlDeviceGetPcieReplayCounter(device, out);
  for (u32 way = 0; way < 2; way++) nvmlDeviceGetPcieThroughput(device, way, out);
  nvmlDeviceGetGpuFabricInfoV(device, VERSIONED(nvmlGpuFabricInfoV_t, 3));
  for (u32 kind = 0; kind < 4; kind++) nvmlDeviceGetTotalEccErrors(device, kind % 2, kind / 2, out);
  nvmlDeviceGetRemappedRows(device, out, out + 1, out + 2, out + 3);
  nvmlDeviceGetSramEccErrorStatus(device, VERSIONED(nvmlEccSramErrorStatus_t, 1));
  nvmlDeviceGetRepairStatus(device, VERSIONED(nvmlRepairStatus_t, 1));
  nvmlDeviceGetUnrepairableMemoryFlag_v1(device, out);
  profile(card);
  for (u32 link = 0; link < kLinks; link++) nvmlDeviceGetNvLinkState(device, link, out);
  link_counters(device);
  nvmlDeviceGetComputeRunningProcesses_v3(device, &(u32){kProcesses}, out);
  nvmlDeviceGetGraphicsRunningProcesses_v3(device, &(u32){kProcesses}, out);
  nvmlDeviceGetMPSComputeRunningProcesses_v3(device, &(u32){kProcesses}, out);
  if (++card->slow_visits % 12 == 0) ask_all_again(device);
}

int main(void) {
  u32 count;
  nvmlEventSet_t events;
  if (nvmlInit_v2() || nvmlDeviceGetCount_v2(&count) || nvmlEventSetCreate(&events)) {
    fputs("floor: NVML did not start.\n", stderr);
    return 1;
  }
  for (u32 gpu = 0; gpu < count; gpu++) {
    nvmlDeviceGetHandleByIndex_v2(gpu, &cards[gpu].device);
    nvmlDeviceRegisterEvents(cards[gpu].device, 8ULL, events);
    for (int i = 0; i < 2; i++) nvmlGpmSampleAlloc(&cards[gpu].samples[i]);
  }

  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (u64 round = 0;; round++) {
    for (u32 gpu = 0; gpu < count; gpu++) fast(cards[gpu].device, round);
    if (round % 10 == 0) {
      for (u32 gpu = 0; gpu < count; gpu++) {
        each_second(cards[gpu].device);
        if (round % 50 == 0) slow(&cards[gpu]);
      }
      nvmlEventSetWait_v2(events, out, 0);
      if (round % 50 == 0) nvmlDeviceGetCount_v2(&count);
    }
    due.tv_nsec += 100000000;
    if (due.tv_nsec >= 1000000000)
      due = (struct timespec){due.tv_sec + 1, due.tv_nsec % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
  }
}
