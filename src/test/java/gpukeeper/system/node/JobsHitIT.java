package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.shortId;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which of the built daemon's verdicts reach a job. Job N holds GPU N, by a prolog's record. */
class JobsHitIT {
  @Test
  void onlyFaultsOfItsOwnCardOrOfAllCardsReachAJob(@TempDir Path dir) throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 4).bridgedInPairs();
    String settings = "{health: {unknown-after: 2s, failed-after: 4s}, expect: {gpus: 5}}";
    try (Daemon daemon = Daemon.on(nvml).config(settings).start()) {
      Path records = Files.createDirectory(daemon.runDir().resolve("slurm"));
      Files.setPosixFilePermissions(records, PosixFilePermissions.fromString("rwxr-xr-x"));
      for (int i = 0; i < 4; i++) {
        Files.writeString(
            records.resolve(i + "-" + System.currentTimeMillis() + ".job"),
            "node=n1\nuser=alice\nvisible=" + nvml.gpu(i).uuid() + "\n");
      }
      eventually(() -> assertThat(faults(daemon)).containsExactly("0:", "1:", "2:", "3:"));

      nvml.gpu(2).raisesXid(13);
      succeeds(daemon.cli("quarantine", nvml.gpu(3).uuid(), "--reason", "swap"));
      nvml.gpu(0).raisesXid(48);
      eventually(() -> assertThat(fenced(daemon)).hasSize(4));
      eventually(() -> assertThat(faults(daemon)).containsExactly("0:xid-48", "1:", "2:", "3:"));

      nvml.everyCall().hangs();
      eventually(() -> assertThat(faults(daemon)).allMatch(job -> job.contains("driver-silent")));
      eventually(
          () ->
              assertThat(list(parse(succeeds(daemon.cli("history", "--json"))), "entries"))
                  .map(entry -> entry.get("code") + ":" + join(entry, "jobs", "id"))
                  .contains("\"xid-48\":0", "\"driver-silent\":0,1,2,3", "\"too-few-gpus\":"));
      assertThat(succeeds(daemon.cli("jobs", "0")))
          .contains(shortId(nvml.gpu(0)) + " failed: xid-48 at ");
    }
  }

  private static List<String> faults(Daemon daemon) {
    return list(daemon.json("/api/v1/jobs"), "jobs").stream()
        .map(job -> job.get("id").getAsString() + ":" + join(job, "faults", "code"))
        .sorted()
        .toList();
  }

  private static String join(JsonObject parent, String list, String field) {
    return list(parent, list).stream()
        .map(each -> each.get(field).getAsString())
        .sorted()
        .collect(Collectors.joining(","));
  }

  private static List<JsonObject> list(JsonObject parent, String name) {
    return parent.getAsJsonArray(name).asList().stream().map(it -> it.getAsJsonObject()).toList();
  }

  private static JsonObject parse(String text) {
    return JsonParser.parseString(text).getAsJsonObject();
  }
}
