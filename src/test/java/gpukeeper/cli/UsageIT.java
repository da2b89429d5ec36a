package gpukeeper.cli;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Golden;
import gpukeeper.testing.Launcher;
import gpukeeper.util.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command, on a machine with no daemon, no folders, and a stand-in for sacct. */
class UsageIT {
  private static final String[] DAY = {"--since", "2023-11-15", "--until", "2023-11-16"};
  private static final String ROWS =
      """
      812|812|1000|alice|physics|gpu|NODE_FAIL|1700010000|1700010000|1700013600|n1|gres/gpu=2|a|||0|
      812|812|1000|alice|physics|gpu|COMPLETED|1700013600|1700020000|1700027200|n[2-3]|gres/gpu=4|a|\
      gpukeeper[node=n1 run=0 gpus=2 usage=1.00 memory_mb=9000 energy_j=1800000 seen=50% faults=1 \
      failed=GPU-0123abcd/xid-79/2023-11-15T02:00:00Z]|gpukeeper[node=n2 run=1 gpus=2 usage=0.90 \
      memory_mb=20390 energy_j=3600000 seen=100% seconds=7200.0 held=2.00 each=0.90,0.00 \
      card_mb=81559 v=2]|1|
      813|813|1001|=bob\033[2J|chem|gpu|FAILED|1700010000|1700010000|1700013600|n4|gres/gpu=1|b|||0|
      814|814|0|root|root|gpukeeper|RUNNING|1700010000|1700010000|Unknown|n4|gres/gpu=1|\
      gpukeeper-hold-n4|||0|
      815|815|1001|bob|chem|cpu|COMPLETED|1700010000|1700010000|1700013600|c1|cpu=1|c|||0|
      """;
  private static final String SACCT =
      """
      for word; do
        case $word in --delimiter=*) to=${word#*=} ;; --jobs=*) id=${word#*=} ;; esac
      done
      grep -E "^($(echo "${id:-[0-9]*}" | sed 's/,/|/g'))[|]" rows | sed "s/|/$to/g"
      """;

  @TempDir Path dir;

  @BeforeEach
  void aLoginNode() throws IOException {
    for (String tool : List.of("readlink", "uname", "stat", "sort", "sed", "grep", "sleep")) {
      program(tool, "exec " + Program.onPath(tool).orElseThrow() + " \"$@\"");
    }
    Files.writeString(dir.resolve("rows"), ROWS);
    Files.writeString(dir.resolve("wrong.yaml"), "no-such: setting\n");
    program("sacct", SACCT);
  }

  @Test
  void oneJob() {
    Golden.assertText("usage-job.txt", succeeds("812").out());
    Golden.assertJson("usage-job.json", succeeds("812", "--json").out(), Pattern.compile("^$"));
  }

  @Test
  void aPeriod() {
    Golden.assertText("usage-period.txt", succeeds(DAY).out());
    Golden.assertText("usage-period.csv", succeeds(day("--csv")).out());
    Golden.assertJson(
        "usage-period.json", succeeds(day("--by", "node", "--json")).out(), Pattern.compile("^$"));
  }

  @Test
  void aZoneThatIsNamedByItsFileKeepsItsSummerTime() throws IOException {
    Path zone = Files.createDirectories(dir.resolve("zoneinfo/Europe")).resolve("Berlin");
    Path link = Files.createSymbolicLink(dir.resolve("localtime"), Files.createFile(zone));
    ProcessBuilder command = command("--since", "2023-07-01", "--until", "2023-12-01");
    command.environment().put("TZ", ":" + link);
    assertThat(Cli.run(command).out())
        .contains("2023-07-01 00:00:00 +02:00 to 2023-12-01 00:00:00 +01:00");
  }

  @Test
  void anOlderSlurmWithoutRestartsGivesTheSame() throws IOException {
    String expected = succeeds(DAY).out();
    Files.writeString(dir.resolve("rows"), ROWS.replaceAll("(?m)\\d\\|$", ""));
    program(
        "sacct",
        """
        case $* in *Restarts*) echo 'sacct: error: Invalid field requested: "Restarts"' >&2; exit 1
        esac
        """
            + SACCT);
    assertThat(succeeds(DAY).out()).isEqualTo(expected);
  }

  @Test
  void aSiteThatTracksNoGpusIsToldSo() throws IOException {
    Files.writeString(dir.resolve("rows"), ROWS.replaceAll("gres/gpu=\\d", "cpu=1"));
    assertThat(succeeds(DAY).out()).contains("alice", "AccountingStorageTRES=gres/gpu");
    Files.writeString(dir.resolve("rows"), ROWS.substring(ROWS.indexOf("815|")));
    assertThat(succeeds(DAY).out()).startsWith("No job on record held a GPU");
    program("sacctmgr", "echo 'cpu||1'");
    fails(1, "AccountingStorageTRES=gres/gpu", DAY);
  }

  @Test
  void mistakesHaveACauseAndARemedy() throws IOException {
    fails(64, "Name either a job");
    fails(64, "Name either a job", "812", "--since", "7d");
    fails(64, "year first", "--since", "01/02/2026");
    fails(64, "give the next as --until", "--since", "2023-11-15", "--until", "2023-11-15");
    fails(64, "not a Slurm job", "812.batch");
    fails(64, "not a Slurm job", "4294968108");
    fails(64, "htcondor or slurm", "812", "--scheduler", "pbs");
    fails(1, "no condor_history on PATH", "812", "--scheduler", "htcondor");
    program("condor_history", "");
    fails(64, "Add --scheduler", "812");
    program("sort", "echo no space >&2; exit 2");
    fails(1, "(no space). Set TMPDIR", "812", "--scheduler", "slurm");
  }

  @Test
  void aLongQueryShowsProgress() throws IOException {
    program("sacct", "until [ -e go ]; do sleep 0.1; done\n" + SACCT);
    Path errors = dir.resolve("errors");
    Process query = command(day("--csv")).redirectError(errors.toFile()).start();
    try {
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> Files.readString(errors).contains("Reading sacct back to 2023-11-15"));
    } finally {
      Files.createFile(dir.resolve("go"));
    }
    assertThat(query.inputReader().lines()).hasSize(3);
  }

  private static String[] day(String... more) {
    return Stream.concat(Stream.of(DAY), Stream.of(more)).toArray(String[]::new);
  }

  private Cli succeeds(String... words) {
    Cli run = Cli.run(command(words));
    assertThat(run.status()).as(run.err()).isZero();
    return run;
  }

  private void fails(int status, String message, String... words) {
    Cli run = Cli.run(command(words));
    assertThat(run.err()).contains(message);
    assertThat(run.status()).isEqualTo(status);
    assertThat(run.out()).isEmpty();
  }

  private ProcessBuilder command(String... words) {
    ProcessBuilder command = new ProcessBuilder(Launcher.SCRIPT.toString(), "usage");
    command.command().addAll(List.of(words));
    command.environment().put("PATH", dir.toString());
    command.environment().put("JAVA_HOME", System.getProperty("java.home"));
    command.environment().put("TZ", "Europe/Berlin");
    command.environment().put("GPUKEEPER_CONFIG", dir.resolve("wrong.yaml").toString());
    return command.directory(dir.toFile());
  }

  private void program(String name, String script) {
    Path file = io(() -> Files.writeString(dir.resolve(name), "#!/bin/sh\n" + script + "\n"));
    io(() -> Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x")));
  }
}
