package gpukeeper.daemon;

import gpukeeper.config.KubernetesSettings;
import gpukeeper.config.Setting;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.Accountant;
import gpukeeper.node.Node;
import gpukeeper.scheduler.kubernetes.PodJobs;
import gpukeeper.scheduler.kubernetes.Pods;
import gpukeeper.util.Threads;
import java.time.Duration;
import java.time.Instant;

/** Keeps the GPUs' pods current on a Kubernetes node, and does nothing on any other. */
public final class PodWatch {
  private static final Duration ROUND = Duration.ofSeconds(1);

  public final Pods pods;

  private final boolean accounted;
  public final boolean wanted;

  public PodWatch(Installation installation) {
    pods = new Pods(installation.settings.get(Setting.SYS_ROOT));
    accounted = installation.settings.get(KubernetesSettings.ACCOUNTING);
    wanted = !installation.demoWanted() && (accounted || pods.expected(System.getenv()));
  }

  public void start(Node node, Accountant accountant) {
    if (!wanted) {
      return;
    }
    PodJobs jobs = new PodJobs(pods);
    Threads.start(
        "pods",
        () -> {
          while (true) {
            Threads.pause(ROUND);
            pods.look(
                node.state().gpus().stream().map(gpu -> gpu.card().id()).toList(),
                node.meters()::parts);
            if (accounted) {
              accountant.update(PodJobs.SCHEDULER, jobs.running(Instant.now()), jobs);
            }
          }
        });
  }
}
