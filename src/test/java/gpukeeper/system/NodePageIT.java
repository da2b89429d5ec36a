package gpukeeper.system;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.HostPackages;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodePageIT {
  private static final String MARKUP = "<img src=x onerror=alert(1)>";

  @Test
  void thePageShowsTheNodeInChromiumAndMarkupStaysText(@TempDir Path dir) {
    HostPackages.install("chromium=chromium");
    StandIn nvml = StandIn.withGpus(dir, 4).bridgedInPairs();
    nvml.gpu(0).name(MARKUP).watts(234);
    String labels = "labels: {'" + nvml.gpu(2).address() + "': '<b>Riser 3</b>'}";

    try (Daemon daemon = Daemon.on(nvml).config(labels).start()) {
      succeeds(daemon.cli("quarantine", "0", "--reason", "</li><script>alert(2)</script>"));
      nvml.gpu(2).fallsOffTheBus();
      eventually(() -> assertThat(fenced(daemon)).hasSize(4));
      eventually(
          () ->
              assertThat(
                      daemon.metrics().value("gpukeeper_samples_total", "gpu", "0").orElseThrow())
                  .isGreaterThan(20));

      assertThat(render(daemon, dir))
          .contains(
              "3 of 4 GPUs healthy",
              "4 fenced",
              "234 W",
              "The GPU is lost",
              "Next: reboot",
              ">NVLink<",
              "failed: lost",
              "No job with a GPU")
          .contains(
              "&lt;img src=x onerror=alert(1)&gt;",
              "&lt;b&gt;Riser 3&lt;/b&gt;",
              "&lt;script&gt;alert(2)")
          .doesNotContain("<img", "<b>", "<script>alert", "does not answer", "http://", "https://")
          .containsPattern("data-samples=\"([2-9]\\d|\\d{3})\"");
    }
  }

  /** The document after its scripts have run. No name resolves, so it can reach only the daemon. */
  private static String render(Daemon daemon, Path dir) {
    List<String> command =
        new ArrayList<>(
            List.of(
                "chromium",
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--user-data-dir=" + dir.resolve("browser"),
                "--virtual-time-budget=1000",
                "--dump-dom"));
    if (System.getProperty("user.name").equals("root")) {
      command.add("--no-sandbox");
    }
    command.add("http://" + daemon.address() + "/");
    return succeeds(Cli.run(new ProcessBuilder(command)));
  }
}
