package gpukeeper.system.slurm;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.system.rig.SlurmCluster;
import gpukeeper.testing.StandIn;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Starts bob's daemons in a cluster, and returns when they are ready.
 *
 * @param showNames their {@code web.show-names}
 */
record NodeDaemons(SlurmCluster cluster, StandIn nvml, boolean showNames) {
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final String SECOND_NODE =
      """
      cp -r /etc/slurm /etc/slurm2 && mkdir /var/lib/slurm/spool2 &&
      sed -i 's|/spool$|&2|; s|slurmd[.]|slurmd2.|; s|/run/gk1|/run/gk2|' /etc/slurm2/slurm.conf &&
      install -d -o bob /run/gk1 /run/gk2 && slurmd -N node2 -f /etc/slurm2/slurm.conf
      """;

  /** Starts the slurmd of node2, whose hooks use /run/gk2 where node1's use /run/gk1. */
  static void addSecondNode(SlurmCluster cluster) {
    cluster.run("sh", "-c", SECOND_NODE).text();
  }

  /** That of a cluster of one node, in /run/gk. */
  Process start() {
    return start("", 19400);
  }

  Process start(int node) {
    return start(String.valueOf(node), 19400 + node);
  }

  private Process start(String suffix, int port) {
    String command =
        "touch kmsg; export GPUKEEPER_WEB_SHOW_NAMES=%1$s; exec gpukeeper run"
            + " --listen 127.0.0.1:%2$d --run-dir /run/gk%3$s --state-dir state%3$s"
            + " --kernel-log kmsg --sys-root . --nvml-library \"$0\"";
    List<String> words = new ArrayList<>(cluster.commandPrefix("bob", nvml.environment()));
    words.addAll(
        List.of("sh", "-c", command.formatted(showNames, port, suffix), nvml.library().toString()));
    Redirect log = Redirect.appendTo(cluster.logFolder().resolve("gpukeeper.log").toFile());
    Process daemon =
        io(() -> new ProcessBuilder(words).redirectErrorStream(true).redirectOutput(log).start());
    cluster.await("the daemon", PATIENCE, () -> cluster.get(port, "/readyz").status() == 200);
    return daemon;
  }
}
