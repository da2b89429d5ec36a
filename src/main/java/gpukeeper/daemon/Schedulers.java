package gpukeeper.daemon;

import gpukeeper.config.Setting;
import gpukeeper.config.Values;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.enforce.NoScheduler;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.brake.Brake;
import gpukeeper.enforce.brake.FleetBrake;
import gpukeeper.enforce.heal.Healer;
import gpukeeper.installation.Installation;
import gpukeeper.maintenance.MaintenanceSettings;
import gpukeeper.scheduler.Scheduler;
import gpukeeper.scheduler.htcondor.Htcondor;
import gpukeeper.scheduler.kubernetes.Kubernetes;
import gpukeeper.scheduler.slurm.Slurm;
import gpukeeper.usage.JobHistory;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Every scheduler is listed here, and nowhere else. */
public final class Schedulers {
  public static final List<Scheduler> ALL = List.of(new Kubernetes(), new Htcondor(), new Slurm());

  public static final Setting<String> ENFORCED =
      new Setting<>(
          "enforce.scheduler",
          "NAME",
          "none",
          Values.word(enforceable()),
          "The scheduler that enforce acts on: " + Text.either(enforceable()) + ".");

  /** The schedulers' settings, after all others. */
  public static final List<Setting<?>> SETTINGS =
      Stream.of(
              Setting.common(),
              List.of(ENFORCED),
              EnforceSettings.ALL,
              MaintenanceSettings.ALL,
              ALL.stream().flatMap(scheduler -> scheduler.settings().stream()).toList())
          .<Setting<?>>flatMap(List::stream)
          .toList();

  private Schedulers() {}

  public static Optional<Scheduler> named(String name) {
    return ALL.stream().filter(scheduler -> scheduler.name().equals(name)).findFirst();
  }

  /** With no scheduler it can only test. */
  public static Healer healer(String name, Installation installation, Actions actions) {
    Optional<Scheduler> scheduler = named(name);
    SchedulerFence fence =
        scheduler
            .flatMap(Scheduler::fence)
            .map(it -> it.apply(installation))
            .orElseGet(NoScheduler::new);
    Brake brake =
        scheduler
            .flatMap(it -> it.fleet(installation, actions))
            .map(fleet -> FleetBrake.of(installation, fleet, actions))
            .orElse(Brake.NONE);
    return Healer.of(name, fence, brake, installation, actions);
  }

  public static List<String> enforceable() {
    return Stream.concat(
            Stream.of("none"),
            ALL.stream().filter(scheduler -> scheduler.fence().isPresent()).map(Scheduler::name))
        .toList();
  }

  /** By the scheduler's name. */
  public static Map<String, JobHistory> histories() {
    Map<String, JobHistory> histories = new TreeMap<>();
    ALL.forEach(one -> one.history().ifPresent(history -> histories.put(one.name(), history)));
    return histories;
  }
}
