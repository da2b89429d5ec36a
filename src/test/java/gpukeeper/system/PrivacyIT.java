package gpukeeper.system;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import at.favre.lib.crypto.bcrypt.BCrypt;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Launcher;
import gpukeeper.testing.Scrape;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Plants a marker wherever a name can come in, and looks for it wherever a stranger can read. */
class PrivacyIT {
  private static final String MARKER = "zq";
  private static final List<String> NAMES =
      Stream.of("operator reason owner account stray task check pod space box oldowner".split(" "))
          .map(name -> MARKER + name)
          .toList();
  private static final List<String> ROUTES =
      List.of(
          "/",
          "/health",
          "/metrics",
          "/api/v1/gpus",
          "/api/v1/jobs",
          "/api/v1/history",
          "/api/v1/samples");
  private static final String POD = "0f3b6c1e-7a52-4d09-9c84-5e2d1b7a6f30";

  /** A user and a group. */
  private static final String ROOT = "0 0";

  private static final String DAEMON = "65534 65534";
  private static final String MEMBER = "4242 65534";
  private static final String STRANGER = "4242 4242";

  /** With the most open umask, and from a copy of the tree that all can reach. */
  private static final String AS =
      "umask 0; exec setpriv --reuid=${0% *} --regid=${0#* } --clear-groups tree/bin/gpukeeper"
          + " \"${@:2}\"";

  @TempDir Path dir;

  private Cli as(String who, Daemon daemon, String... words) {
    ProcessBuilder command = daemon.plainCommand(words);
    command.command().addAll(0, List.of("bash", "-c", AS, who));
    command.environment().put("SUDO_USER", "zqoperator");
    return Cli.run(command);
  }

  private String sh(String script) {
    return succeeds(Cli.run(new ProcessBuilder("bash", "-ec", script).directory(dir.toFile())));
  }

  @Test
  void noNameReachesAStranger() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 5);
    Path web = Files.writeString(dir.resolve("web.yml"), "# basic_auth_users:\n");
    try (Daemon daemon =
        Daemon.on(nvml).env("GPUKEEPER_WEB_CONFIG_FILE", web.toString()).args("--dcgm-names")) {
      plant(nvml, daemon);
      daemon.through("bash", "-c", AS, DAEMON).start();
      daemon
          .host()
          .logsXid(nvml.gpu(3).address(), 79, "pid=9, name=a, zqtask, GPU has fallen off the bus.");
      eventually(
          () ->
              assertThat(sh("cat state/jobs-running.json state/recordings/* run/status* || :"))
                  .contains("zqtask", "zqstray", "zqpod", "zqowner", "zqcheck", "kernel_lines"));

      assertThat(answers(daemon)).doesNotContain(MARKER).contains("GPU has fallen off the bus");
      theFiguresAreThere(daemon);
      succeeds(as(ROOT, daemon, "capture", "--duration", "1s", "--output", "capture.json"));
      assertThat(sh("grep -rl zq state run")).contains("mended-1", "unsaved-", ".job");
      assertThat(
              sh(
                  "find state run capture.json -type f -perm -o=r -exec grep -lE 'zq|name=' {} + ||"
                      + " :"))
          .isEmpty();
      theCommandsServeEachAsFarAsTheyMay(daemon, nvml.gpu(3).uuid());

      assertThat(daemon.log()).contains("protects nothing");
      assertThat(as(STRANGER, daemon, "doctor").out())
          .containsPattern("note +web .*protects nothing");
      String hash = BCrypt.withDefaults().hashToString(4, "secret".toCharArray());
      Files.writeString(web, "basic_auth_users: {ada: '" + hash + "'}\n");
      eventually(() -> assertThat(daemon.get("/health").statusCode()).isEqualTo(401));
      String[] password = {
        "Authorization", "Basic " + Base64.getEncoder().encodeToString("ada:secret".getBytes(UTF_8))
      };
      assertThat(answers(daemon, password)).contains(NAMES).doesNotContain("\"names_hidden\":true");
      eventually(() -> assertThat(answers(daemon, password)).doesNotContain("protects nothing"));

      Files.writeString(web, "");
      eventually(() -> assertThat(answers(daemon, password)).contains("stays in force"));
      assertThat(as(STRANGER, daemon, "doctor").out())
          .containsPattern("note +web .*stays in force")
          .doesNotContain("protects nothing");

      daemon.terminate();
      Files.setPosixFilePermissions(web, PosixFilePermissions.fromString("rw-------"));
      assertThat(as(STRANGER, daemon, "doctor").out())
          .containsPattern("note +web .*closed to you")
          .containsPattern("note +state .*closed to you")
          .doesNotContainPattern("BROKEN +state");
    }
  }

  private void plant(StandIn nvml, Daemon daemon) {
    String container = "ab12".repeat(16);
    nvml.gpu(2).runs(4_100_002);
    nvml.gpu(3).runs(4_100_003);
    daemon
        .config(
            """
            kubernetes: {accounting: true}
            checks: [{name: scratch, command: [sh, -c, 'echo zqcheck; exit 1']}]
            """)
        .host()
        .write("proc/4100002/cgroup", "0::/../../pod" + POD + "/" + container + "\n")
        .write("var/log/containers/zqpod_zqspace_zqbox-" + container + ".log", "")
        .write("proc/4100003/comm", "zqstray\n");
    sh(
        """
        cp -r '%s' tree
        mkdir state run
        chmod -R a+rX .
        chown -R 65534:65534 state run nvml
        """
            .formatted(Launcher.SCRIPT.resolve("../..").normalize()));
    ProcessBuilder quarantine = daemon.command("quarantine", "1", "--reason", "zqreason");
    quarantine.environment().put("SUDO_USER", "zqoperator");
    succeeds(Cli.run(quarantine));
    assertThat(sh("stat -c '%a %u %g' state/ledger.jsonl").strip()).isEqualTo("640 " + DAEMON);

    // As 0.1.0 has left them. The last line is what Slurm's next hook does.
    sh(
        """
        umask 022
        mkdir run/unsaved-0 run/slurm
        sed 's/"owner":"[a-z]*"/"owner":"zqoldowner"/' '%s' >state/jobs.jsonl
        cp state/ledger.jsonl state/ledger.jsonl.mended-1
        cp state/ledger.jsonl run/unsaved-0
        chmod 644 state/*.jsonl* run/unsaved-0/*
        chown -R 65534:0 state/*.jsonl* run/unsaved-0
        record='node=n1\\nuser=zqowner\\naccount=zqaccount%%s\\ngpus=%%s\\nvisible=%%s\\nshares=no\\n'
        printf "$record" 1 0 %s >run/slurm/12-$(date +%%s%%3N).job
        printf "$record" 2 4 %s >run/slurm/13-$(date +%%s%%3N).job
        . tree/libexec/gpukeeper-slurm-conf.bash; run_dir=run; enter_records; close_records_to_others
        """
            .formatted(
                Path.of("src/test/resources/jobs-v2/jobs.jsonl").toAbsolutePath(),
                nvml.gpu(0).uuid(),
                nvml.gpu(4).uuid()));
  }

  private static String answers(Daemon daemon, String... headers) {
    List<String> routes = new ArrayList<>(ROUTES);
    JsonObject history =
        JsonParser.parseString(daemon.get("/api/v1/history", headers).body()).getAsJsonObject();
    for (JsonElement each : history.getAsJsonArray("recordings")) {
      JsonObject recording = each.getAsJsonObject();
      routes.add(
          "/api/v1/recording?card=%s&time=%s"
              .formatted(recording.get("card").getAsString(), recording.get("time").getAsString()));
    }
    assertThat(routes).as("with a recording").hasSizeGreaterThan(ROUTES.size());
    return routes.stream()
        .map(it -> daemon.get(it, headers).body())
        .collect(Collectors.joining("\n"));
  }

  private static void theFiguresAreThere(Daemon daemon) {
    for (String route : List.of("/health", "/api/v1/gpus", "/api/v1/jobs", "/api/v1/history")) {
      assertThat(daemon.json(route).get("names_hidden").getAsBoolean()).as(route).isTrue();
    }
    Scrape metrics = daemon.metrics();
    assertThat(metrics.series("gpukeeper_job_gpus"))
        .map(it -> it.labels().get("job_id"))
        .containsExactlyInAnyOrder("12", "13", POD);
    assertThat(metrics.series("gpukeeper_pod_info", "pod_uid", POD)).hasSize(1);
    assertThat(metrics.series("DCGM_FI_DEV_GPU_TEMP", "pod_uid", POD)).hasSize(1);
  }

  private void theCommandsServeEachAsFarAsTheyMay(Daemon daemon, String failed) {
    assertThat(succeeds(as(STRANGER, daemon, "status")))
        .contains("Quarantined by an operator", "the daemon's group")
        .doesNotContain(MARKER);
    assertThat(succeeds(as(MEMBER, daemon, "top", "--once")))
        .contains("zqoperator", "zqreason")
        .doesNotContain("Cannot");
    assertThat(succeeds(as(ROOT, daemon, "status"))).contains("zqoperator", "zqreason", "zqcheck");

    Cli check = as(STRANGER, daemon, "check", "--json");
    assertThat(check.status()).isEqualTo(2);
    assertThat(check.out()).contains("fallen off the bus").doesNotContain(MARKER);
    assertThat(succeeds(as(STRANGER, daemon, "top", "--once")))
        .contains("Cannot read")
        .doesNotContain(MARKER);
    assertThat(succeeds(as(STRANGER, daemon, "locate", "3"))).contains(failed);
    for (String command : List.of("jobs", "history")) {
      Cli refused = as(STRANGER, daemon, command);
      assertThat(refused.status()).isEqualTo(1);
      assertThat(refused.out()).isEmpty();
      assertThat(refused.err()).contains("for root, the user nobody and the group nogroup");
    }
  }
}
