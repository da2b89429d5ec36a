package gpukeeper.jobs;

import gpukeeper.jobs.JobsState.Stray;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a restart goes on from. The names of the components are part of the stored format.
 *
 * @param bootTime when the boot's clock began, by the calendar as it was set then
 * @param lastFinished the key of the newest record that the cards have allowed for
 */
record RunningJobs(
    int version,
    String boot,
    List<SavedAccount> accounts,
    List<Stray> strayProcesses,
    @Nullable Instant bootTime,
    @Nullable String lastFinished,
    List<CardTimeline.Saved> cards) {
  static final int VERSION = 3;

  RunningJobs {
    Objects.requireNonNull(boot);
    accounts = List.copyOf(accounts);
    strayProcesses = List.copyOf(strayProcesses);
    // Before version 3 there are none.
    cards = List.copyOf(Objects.requireNonNullElse(cards, List.of()));
  }

  static RunningJobs none(String boot) {
    return new RunningJobs(VERSION, boot, List.of(), List.of(), null, null, List.of());
  }
}
