package gpukeeper.scheduler.kubernetes;

import gpukeeper.config.Setting;
import gpukeeper.config.Values;
import gpukeeper.scheduler.JobContext;
import gpukeeper.scheduler.Scheduler;
import gpukeeper.util.Timetable;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

/** Kubernetes: names the pods on each GPU, and can account for them. */
public final class Kubernetes implements Scheduler {
  /** Off, because a batch job that runs inside a pod would have to share its GPU with that pod. */
  private static final Setting<Boolean> ACCOUNTING =
      new Setting<>(
          "kubernetes.accounting",
          "",
          "false",
          Values::bool,
          "Account for each pod that uses a GPU as for a job.");

  public static boolean isExpected(JobContext context) {
    return !context.installation().demoWanted()
        && (context.installation().settings.get(ACCOUNTING)
            || context.pods().expected(System.getenv()));
  }

  @Override
  public String name() {
    return PodJobs.SCHEDULER;
  }

  @Override
  public List<Setting<?>> settings() {
    return List.of(ACCOUNTING);
  }

  @Override
  public Callable<Duration> jobs(JobContext context) {
    if (!isExpected(context)) {
      return () -> Timetable.ON_DEMAND;
    }
    boolean accounted = context.installation().settings.get(ACCOUNTING);
    PodJobs jobs = new PodJobs(context.pods());
    return () -> {
      // After a restart, a pod that is not listed yet would count as ended.
      if (context.node().isReady()) {
        context.pods().look(context.gpuIds(), context.node().meters()::parts);
        if (accounted) {
          context.accountant().update(name(), jobs.running(System.nanoTime()), jobs);
        }
      }
      return Duration.ofSeconds(1);
    };
  }
}
