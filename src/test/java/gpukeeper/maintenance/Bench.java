package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.daemon.Schedulers;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.JobFiles;
import gpukeeper.ledger.Ledger;
import gpukeeper.testing.Cli;
import gpukeeper.testing.CudaStandIn;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.FakeSmi;
import gpukeeper.testing.Launcher;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A node whose {@code test.command} and {@code nvidia-smi} do as a test says. */
final class Bench implements AutoCloseable {
  /** Shell code that says that it runs, and waits for {@link #letGo}. */
  final String pause;

  final StandIn nvml;
  final StandInGpu gpu;
  final FakeSmi smi;
  final Daemon daemon;

  private final Path dir;

  /** A command that goes on while the test acts. */
  record Running(Process process, Path out) {
    Cli end() {
      assertThat(io(() -> process.waitFor(2, TimeUnit.MINUTES))).isTrue();
      return new Cli(process.exitValue(), io(() -> Files.readString(out)), "");
    }
  }

  /** Its daemon is not started yet. */
  Bench(Path dir, StandIn nvml) {
    this.dir = dir;
    this.nvml = nvml;
    gpu = nvml.gpu(0);
    smi = FakeSmi.in(dir.resolve("bin"), nvml);
    pause =
        "cd %s; echo $$ >pid; mv pid paused; while [ -e paused ]; do sleep 0.05; done\n"
            .formatted(dir);
    daemon =
        Daemon.on(nvml)
            .env("PATH", smi.path())
            .env("SLURM_CONF", dir.resolve("slurm.conf").toString())
            .env("GPUKEEPER_ENFORCE_LOCK_FILE", dir.resolve("enforce.lock").toString());
  }

  Bench testCommand(String code) {
    Path script = io(() -> Files.writeString(dir.resolve("site-test"), code));
    daemon.env("GPUKEEPER_TEST_COMMAND", "sh " + script + " {uuid} {index} {seconds}");
    return this;
  }

  /** For the built-in test. */
  CudaStandIn cuda() {
    CudaStandIn cuda = CudaStandIn.of(dir, nvml);
    cuda.environment().forEach(daemon::env);
    return cuda;
  }

  /** As Slurm's prolog tells of one. Returns once the daemon has it on the disk. */
  void startJob(int id, int index) {
    Path records = daemon.runDir().resolve("slurm");
    io(() -> Files.createDirectories(records));
    io(() -> Files.setPosixFilePermissions(records, PosixFilePermissions.fromString("rwxr-xr-x")));
    String record = "node=n1\nuser=alice\ngpus=%d\nvisible=%s\nshares=no\n";
    io(
        () ->
            Files.writeString(
                records.resolve(id + "-" + System.currentTimeMillis() + ".job"),
                record.formatted(index, nvml.gpu(index).uuid())));
    JobFiles files = new JobFiles(daemon.stateDir(), daemon.runDir());
    eventually(() -> assertThat(files.read(0, warning -> {}).runsOf("" + id)).hasSize(1));
  }

  Bench start() {
    daemon.start();
    return this;
  }

  /** For a call in this process. */
  Installation installation() {
    // It asks the driver through a child, which the launcher starts.
    System.setProperty("gpukeeper.home", Launcher.SCRIPT.resolve("../..").normalize().toString());
    Map<Setting<?>, String> flags =
        Map.of(
            Setting.STATE_DIR, daemon.stateDir().toString(),
            Setting.RUN_DIR, daemon.runDir().toString(),
            Setting.KERNEL_LOG, daemon.host().kernelLog().toString(),
            Setting.SYS_ROOT, daemon.host().root().toString(),
            Setting.NVML_LIBRARY, nvml.library().toString());
    String file = dir.resolve("gpukeeper.yaml").toString();
    return new Installation(new Settings(Schedulers.SETTINGS, file, flags, Map.of()));
  }

  Cli run(String... words) {
    return daemon.cliWithSources(words);
  }

  /** Returns once the command has reached the {@link #pause}. */
  Running runToPause(String... words) {
    letGo();
    Running running = launch(words);
    eventually(() -> assertThat(dir.resolve("paused")).exists());
    return running;
  }

  Running launch(String... words) {
    Path out = io(() -> Files.createTempFile(dir, "out", ""));
    return new Running(
        io(
            () ->
                daemon
                    .command(words)
                    .redirectErrorStream(true)
                    .redirectOutput(out.toFile())
                    .start()),
        out);
  }

  long pausedPid() {
    return Long.parseLong(io(() -> Files.readString(dir.resolve("paused"))).strip());
  }

  void letGo() {
    io(() -> Files.deleteIfExists(dir.resolve("paused")));
  }

  /** The codes of the card's faults and fences. */
  List<String> codes(StandInGpu card) {
    return daemon.gpu(card.uuid()).getAsJsonArray("findings").asList().stream()
        .map(finding -> finding.getAsJsonObject().get("code").getAsString())
        .toList();
  }

  void raisesXid(StandInGpu card, int xid) {
    daemon.host().logsXid(card.address(), xid, "Timeout waiting for RPC from GSP");
    eventually(() -> assertThat(codes(card)).contains("xid-" + xid));
  }

  List<LedgerRecord> records(String code) {
    return io(() -> new Ledger(daemon.stateDir()).load()).stream()
        .filter(entry -> code.equals(entry.code()))
        .toList();
  }

  /** The output, in one line. */
  static String exits(int status, Cli command) {
    assertThat(command.status()).as("%s", command).isEqualTo(status);
    return command.out().replaceAll("\\s+", " ");
  }

  @Override
  public void close() {
    letGo();
    daemon.close();
  }
}
