package gpukeeper.jobs;

import gpukeeper.jobs.JobsState.Stray;
import java.util.List;
import java.util.Objects;

/** What a restart goes on from. The names of the components are part of the stored format. */
record RunningJobs(
    int version, String boot, List<SavedAccount> accounts, List<Stray> strayProcesses) {
  static final int VERSION = 3;

  RunningJobs {
    Objects.requireNonNull(boot);
    accounts = List.copyOf(accounts);
    strayProcesses = List.copyOf(strayProcesses);
  }

  static RunningJobs none(String boot) {
    return new RunningJobs(VERSION, boot, List.of(), List.of());
  }
}
