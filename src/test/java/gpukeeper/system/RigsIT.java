package gpukeeper.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.jna.NativeLibrary;
import com.sun.net.httpserver.HttpServer;
import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.NvidiaFiles;
import gpukeeper.system.rig.Outcome;
import gpukeeper.system.rig.Prometheus;
import gpukeeper.system.rig.Sandbox;
import gpukeeper.system.rig.SlurmCluster;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rigs themselves work, so that a failure elsewhere points at gpukeeper. */
@Execution(ExecutionMode.CONCURRENT)
class RigsIT {
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final String METRICS =
      """
      # HELP rig_power_watts Power draw.
      # TYPE rig_power_watts gauge
      rig_power_watts{gpu="0"} 250.5
      """;

  // forky is Debian's testing suite, so its exact version moves.
  @ParameterizedTest
  @CsvSource({"TRIXIE, 23.9.", "FORKY, 25."})
  void poolRunsAGpuJobAndTakesNewConfiguration(DebianRoot root, String version) {
    try (CondorPool pool = CondorPool.start(root, 2, "")) {
      assertThat(pool.run("condor_version").text()).startsWith("$CondorVersion: " + version);
      assertThat(pool.status("TotalGPUs")).containsExactly("2");

      Map<String, String> job =
          pool.runJob(
              """
              executable = /usr/bin/printenv
              arguments = CUDA_VISIBLE_DEVICES
              output = out
              request_gpus = 1
              queue
              """);
      assertThat(job).containsEntry("ExitCode", "0").containsEntry("Owner", "\"alice\"");
      assertThat(pool.runAs("alice", "cat", "out").text()).matches("GPU-(a0|b1)223334.*");

      pool.configure("50-colour.conf", "Colour = \"red\"\nSTARTD_ATTRS = $(STARTD_ATTRS) Colour");
      pool.await("the new attribute", MINUTE, () -> pool.status("Colour").contains("red"));

      String startd = pool.run("pgrep", "-ox", "condor_startd").text();
      pool.restartStartd();
      assertThat(pool.run("pgrep", "-ox", "condor_startd").text()).isNotEqualTo(startd);
      assertThat(pool.status("Colour")).contains("red");

      assertThat(pool.runAs("condor", "java", "-version").err()).contains("Runtime Environment");
      pool.runAs("condor", "test", "-r", Sandbox.TREE + "/lib/gpukeeper.jar").text();
    }
  }

  @Test
  void poolsOfOneRootShareOnlyTheGivenFolder(@TempDir Path shared) {
    try (CondorPool first = CondorPool.start(DebianRoot.TRIXIE, 4, "", shared);
        CondorPool second = CondorPool.start(DebianRoot.TRIXIE, 0, "NUM_CPUS = 3", shared)) {
      assertThat(first.status("TotalSlotCpus", "GPUs")).containsExactly("16 4");
      assertThat(second.status("TotalSlotCpus", "GPUs ?: 0")).containsExactly("3 0");

      first.write("/etc/mine", "private");
      first.write(shared + "/ours", "shared");
      assertThat(second.run("test", "-e", "/etc/mine").status()).isEqualTo(1);
      assertThat(DebianRoot.TRIXIE.path().resolve("etc/mine")).doesNotExist();
      assertThat(second.runAs("alice", "cat", shared + "/ours").text()).isEqualTo("shared");
      assertThat(shared.resolve("ours")).hasContent("shared");
    }
  }

  @Test
  void programInsideIsReachedByRequestsAndSignalsAndEndsWithThePool() throws Exception {
    ProcessHandle leftRunning;
    try (CondorPool pool = CondorPool.start(DebianRoot.FORKY, 1, "")) {
      assertThat(pool.get(8000, "/").status()).isZero();
      pool.write("/srv/page", "hello");
      pool.writeProgram(
          "/usr/local/bin/serve",
          "#!/bin/sh\nexec python3 -m http.server -b 127.0.0.1 -d /srv \"$PORT\"\n");
      Process server = start(pool.commandPrefix("bob", Map.of("PORT", "8000")), "serve");
      pool.await("the page", MINUTE, () -> pool.get(8000, "/page").status() == 200);
      assertThat(pool.get(8000, "/page").body()).isEqualTo("hello");
      ProcessHandle killed = Sandbox.program(server);
      server.destroyForcibly();
      pool.await("the killed program to end", MINUTE, () -> !killed.isAlive());

      String script = "trap 'exit 7' TERM; sleep 600 & echo ready; wait";
      Process polite = start(pool.commandPrefix(), "sh", "-c", script);
      assertThat(polite.inputReader().readLine()).isEqualTo("ready");
      leftRunning = Sandbox.program(polite).children().findFirst().orElseThrow();
      polite.destroy();
      assertThat(polite.waitFor()).isEqualTo(7);
    }
    assertThat(leftRunning.isAlive()).isFalse();
  }

  @Test
  void malformedPoolConfigurationIsNamed() {
    assertThatThrownBy(() -> CondorPool.start(DebianRoot.TRIXIE, 1, "no equals sign").close())
        .hasMessageContaining("20-test.conf");
  }

  @ParameterizedTest
  @CsvSource({"TRIXIE, 24.11.", "FORKY, 26."})
  void clusterRunsAGpuJobAndSurvivesRestartsAndAReboot(DebianRoot root, String version) {
    try (SlurmCluster cluster = SlurmCluster.start(root, 10, "MaxJobCount=123")) {
      assertThat(cluster.run("sinfo", "--version").text()).contains(" " + version);
      assertThat(cluster.run("scontrol", "show", "config").text())
          .containsPattern("MaxJobCount += 123");
      for (String daemon : List.of("slurmctld", "slurmd")) {
        cluster.stopDaemon(daemon);
        cluster.startDaemon(daemon);
      }

      String job = cluster.submit("printenv SLURM_JOB_GPUS", "--gres=gpu:10");
      assertThat(cluster.awaitEnd(job, MINUTE)).isEqualTo("COMPLETED");
      assertThat(cluster.output(job)).isEqualTo("0,1,2,3,4,5,6,7,8,9");
      assertThat(cluster.run("srun", "java", "-version").err()).contains("Runtime Environment");

      cluster.stayDown(true);
      cluster.run("scontrol", "reboot", "node1").text();
      cluster.await("the reboot", MINUTE, () -> cluster.reboots() == 1);
      assertThat(cluster.nodeState()).isNotEqualTo("idle");
      cluster.stayDown(false);
      cluster.await("the node's return", MINUTE, () -> cluster.nodeState().equals("idle"));
    }
  }

  @Test
  void prometheusScrapesATarget() throws IOException {
    HttpServer target =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    target.createContext(
        "/metrics",
        exchange -> {
          exchange.sendResponseHeaders(200, 0);
          exchange.getResponseBody().write(METRICS.getBytes(UTF_8));
          exchange.close();
        });
    target.start();
    try (Prometheus server =
        Prometheus.start(target.getAddress().getPort(), Duration.ofSeconds(1))) {
      server.await("two scrapes", MINUTE, () -> server.query("rig_power_watts[1m]").size() >= 2);
      assertThat(server.query("max by (gpu) (rig_power_watts) + 1"))
          .containsExactly(new Prometheus.Sample(Map.of("gpu", "0"), 251.5));
      assertThat(server.query("1 / 0").get(0).value()).isInfinite();
    } finally {
      target.stop(0);
    }
  }

  @Test
  void promtoolTellsCleanMetricsFromFaultyOnes() {
    assertThat(Prometheus.checkMetrics(METRICS).text()).isEmpty();
    Outcome faulty = Prometheus.checkMetrics(METRICS.replace("gauge", "counter"));
    assertThat(faulty.status()).isNotZero();
    assertThat(faulty.err()).contains("_total");
  }

  @Test
  void nvidiasHeaderIsThereAndItsLibraryLoads() {
    assertThat(NvidiaFiles.headerFolder().resolve("nvml.h"))
        .content(UTF_8)
        .containsPattern("#define NVML_API_VERSION +13");
    NativeLibrary nvml = NativeLibrary.getInstance(NvidiaFiles.library().toString());
    assertThat(nvml.getFunction("nvmlErrorString").invokeString(new Object[] {0}, false))
        .isEqualTo("Success");
  }

  private static Process start(List<String> prefix, String... command) throws IOException {
    List<String> words = new ArrayList<>(prefix);
    words.addAll(List.of(command));
    return new ProcessBuilder(words).redirectErrorStream(true).start();
  }
}
