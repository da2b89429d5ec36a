package gpukeeper.system.slurm;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.api.RunFolder;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.FakeSmi;
import gpukeeper.testing.StandIn;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** One node of many: its two cards, its daemon, and the words of its commands. */
final class BrakedNode implements AutoCloseable {
  final String name;
  final StandIn nvml;
  final Daemon daemon;
  final FakeSmi smi;
  private final Path dir;

  /** The daemon is started, and not waited for. */
  BrakedNode(Path parent, String name, String yaml) {
    this.name = name;
    dir = io(() -> Files.createDirectories(parent.resolve(name)));
    nvml = StandIn.withGpus(dir, 2);
    nvml.gpu(0).minor(0);
    nvml.gpu(1).minor(1);
    smi = FakeSmi.in(dir.resolve("bin"), nvml);
    daemon = Daemon.on(nvml).flag("--interval", "1s");
    // Many nodes on few cores are slow to answer.
    String health = "health: {unknown-after: 2m, failed-after: 5m}\n";
    daemon.config("sys-root: " + daemon.host().root() + "\n" + health + yaml).launch();
  }

  String[] command(String... words) {
    return Stream.of(
            List.of("env", "SLURMD_NODENAME=" + name),
            List.of("PATH=" + dir.resolve("bin") + ":/opt/gpukeeper/bin:/usr/sbin:/usr/bin"),
            List.of("GPUKEEPER_ENFORCE_LOCK_FILE=/run/enforce-" + name),
            List.of("GPUKEEPER_NVML_LIBRARY=" + nvml.library()),
            nvml.environment().entrySet().stream().map(String::valueOf).toList(),
            List.of("gpukeeper"),
            List.of(words),
            List.of("--config=" + dir.resolve("gpukeeper.yaml")),
            List.of("--state-dir=" + daemon.stateDir(), "--run-dir=" + daemon.runDir()))
        .flatMap(List::stream)
        .toArray(String[]::new);
  }

  Report report() {
    return io(() -> new RunFolder(daemon.runDir()).read());
  }

  GpuReport card() {
    return report().gpus().get(0);
  }

  @Override
  public void close() {
    daemon.close();
  }
}
