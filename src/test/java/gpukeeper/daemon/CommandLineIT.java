package gpukeeper.daemon;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Launcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommandLineIT {
  @TempDir Path dir;

  @Test
  void everyCommandHasHelpWithTheCommonFlags() {
    String overview = launch("--help").out();
    List<String> commands =
        Pattern.compile("(?m)^  ([a-z-]+)  ")
            .matcher(overview.substring(overview.indexOf("Commands:")))
            .results()
            .map(found -> found.group(1))
            .toList();
    assertThat(commands).contains("run", "status", "check", "setup");
    assertThat(commands.parallelStream().map(command -> launch(command, "--help")))
        .allSatisfy(
            help -> {
              assertThat(help.status()).isZero();
              assertThat(help.out()).contains("--config", "--state-dir", "--run-dir");
              assertThat(help.err()).isEmpty();
            });
  }

  @Test
  void misuseExits64AndSaysWhatWouldBeRight() {
    Daemon site = Daemon.in(dir);
    assertMisuse(launch(), "Commands:");
    assertMisuse(launch("stauts"), "status");
    assertMisuse(site.cli("check", "--jsno"), "--json");
    assertMisuse(
        site.cli("run", "--listen", "127.0.0.1:0", "--demo", "--interval", "100"), "100ms");
    assertMisuse(
        site.config("\nintervall: 1s").cli("status"),
        "gpukeeper.yaml:2: Unknown key 'intervall'. Did you mean 'interval'?");
  }

  @Test
  void launcherWorksThroughALinkFromAnotherFolderAndNamesAMissingJava() throws IOException {
    Path folder = Files.createDirectory(dir.resolve("my tools"));
    Files.createSymbolicLink(folder.resolve("gk"), Launcher.SCRIPT);
    ProcessBuilder command = new ProcessBuilder("./gk", "--version").directory(folder.toFile());
    Cli version = Cli.run(command);
    assertThat(version.out()).matches("gpukeeper \\d\\S+\n");
    assertThat(version.err()).isEmpty();

    String readlink = Cli.run(new ProcessBuilder("sh", "-c", "command -v readlink")).out().strip();
    Files.createSymbolicLink(folder.resolve("readlink"), Path.of(readlink));
    command.environment().clear();
    command.environment().put("PATH", folder.toString());
    Cli noJava = Cli.run(command);
    assertThat(noJava.status()).isEqualTo(3);
    assertThat(noJava.err()).contains("Install Java 17");
  }

  @Test
  void demoIsLabelledEverywhereAndOnceKilledIsNoDaemon() {
    try (Daemon demo = Daemon.demo(dir).start()) {
      assertThat(demo.log()).contains("SIMULATED", "http://" + demo.address() + "/metrics");
      assertThat(demo.get("/").body()).containsIgnoringCase("simulat");
      assertThat(demo.json("/health").get("source").getAsString()).isEqualTo("simulator");
      assertThat(demo.json("/api/v1/gpus").get("source").getAsString()).isEqualTo("simulator");
      assertThat(demo.metrics().value("gpukeeper_build_info", "source", "simulator")).isPresent();
      assertThat(demo.machineAd()).containsEntry("GpuStatsSource", "\"simulator\"");
      assertThat(demo.cli("status").out()).startsWith("SIMULATED");
      assertThat(demo.cli("check").out()).startsWith("HEALTHY: SIMULATED");

      List<JsonObject> gpus = demo.gpus();
      assertThat(gpus).hasSize(8);
      for (int index = 0; index < gpus.size(); index++) {
        assertThat(gpus.get(index).getAsJsonObject("location").getAsJsonArray("nvlink_peers"))
            .containsExactly(gpus.get(index ^ 1).get("uuid"));
      }
      Object power = demo.metrics().series("gpukeeper_power_watts");
      Waits.until(
          "the load to change",
          () -> !demo.metrics().series("gpukeeper_power_watts").equals(power));

      demo.kill();
      Cli check = demo.cli("check", "--json");
      assertThat(check.status()).isEqualTo(3);
      assertThat(check.json().getAsJsonObject().get("health").getAsString()).isEqualTo("unknown");
      Cli status = demo.cli("status");
      assertThat(status.status()).isEqualTo(3);
      assertThat(status.err()).contains("No daemon is running on " + demo.runDir());
    }
  }

  private static void assertMisuse(Cli result, String words) {
    assertThat(result.status()).isEqualTo(64);
    assertThat(result.err()).contains(words).doesNotContain("Exception");
    assertThat(result.out()).isEmpty();
  }

  private static Cli launch(String... words) {
    ProcessBuilder command = new ProcessBuilder(Launcher.SCRIPT.toString());
    command.command().addAll(List.of(words));
    return Cli.run(command);
  }
}
