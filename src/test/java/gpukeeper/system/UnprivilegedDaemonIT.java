package gpukeeper.system;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.FakeHost;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Root's commands leave nothing behind that a daemon of another user cannot write. */
class UnprivilegedDaemonIT {
  private static final String NOBODY = "65534";

  @TempDir Path dir;

  private ProcessBuilder gpukeeper(String user, String... words) {
    List<String> command =
        new ArrayList<>(
            List.of(
                "setpriv",
                "--reuid=" + user,
                "--regid=" + user,
                "--clear-groups",
                dir + "/tree/bin/gpukeeper"));
    command.addAll(List.of(words));
    ProcessBuilder builder = new ProcessBuilder(command).directory(dir.toFile());
    builder
        .environment()
        .putAll(
            Map.of(
                "GPUKEEPER_CONFIG",
                dir + "/gpukeeper.yaml",
                "JAVA_HOME",
                System.getProperty("java.home")));
    return builder;
  }

  private Cli asRoot(String... words) {
    return Cli.run(gpukeeper("0", words));
  }

  private static void run(String... command) {
    succeeds(Cli.run(new ProcessBuilder(command)));
  }

  @Test
  void rootFencesDetachesAndReleasesAndOthersOnlyLook() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    FakeHost host = new FakeHost(dir.resolve("host"));
    Files.writeString(
        dir.resolve("gpukeeper.yaml"),
        """
        listen: 127.0.0.1:0
        state-dir: state
        run-dir: run
        ipmi: {enabled: false}
        nvml-library: %s
        kernel-log: %s
        sys-root: %s
        """
            .formatted(nvml.library(), host.kernelLog(), host.root()));
    run("cp", "-r", "target/gpukeeper", dir + "/tree");
    run("mkdir", dir + "/state", dir + "/run");
    run("chmod", "-R", "a+rX", dir.toString());
    run("chown", "-R", NOBODY, dir + "/state", dir + "/run", dir + "/nvml");
    run("chmod", "600", host.kernelLog().toString());

    succeeds(asRoot("quarantine", "0", "--reason", "before the first start"));
    Process daemon =
        gpukeeper(NOBODY, "run")
            .redirectErrorStream(true)
            .redirectOutput(dir.resolve("log").toFile())
            .start();
    try {
      eventually(
          () ->
              assertThat(asRoot("status").out())
                  .contains("2 of 2 GPUs healthy, 1 fenced", "permission denied"));
      succeeds(asRoot("detach"));
      succeeds(asRoot("attach"));
      nvml.gpu(1).raisesXid(48);
      eventually(
          () -> assertThat(Cli.run(gpukeeper("65533", "history")).out()).contains("xid-48", "by "));

      Cli stranger = Cli.run(gpukeeper("65533", "release", "1"));
      assertThat(stranger.status()).isEqualTo(1);
      assertThat(stranger.err()).contains("permission denied");

      succeeds(asRoot("release", "1"));
      eventually(
          () ->
              assertThat(asRoot("status").out())
                  .contains("2 of 2 GPUs healthy, 1 fenced")
                  .doesNotContain("Cannot use the ledger", "Cannot write"));
    } finally {
      daemon.destroyForcibly().onExit().join();
    }
  }
}
