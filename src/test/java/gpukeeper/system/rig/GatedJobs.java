package gpukeeper.system.rig;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;

/** Jobs that say which GPUs they got, and end when and how a test tells them to. */
public final class GatedJobs {
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final String SCRIPT =
      """
      #!/bin/sh
      at=%s/$1
      echo its own words >&2
      echo %s >$at.new && mv $at.new $at.started
      until [ -s $at.status ]; do sleep 0.1; done
      read -r status <$at.status
      : >$at.ended
      exit $status
      """;

  private final Path folder;

  /** {@code gpus} is the shell's word for a job's GPUs. */
  public GatedJobs(Path shared, String gpus) {
    folder = shared.resolve("gates");
    Host.unchecked(
        () -> {
          Files.createDirectory(folder);
          Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
          Path job = Files.writeString(folder.resolve("job"), SCRIPT.formatted(folder, gpus));
          return Files.setPosixFilePermissions(job, PosixFilePermissions.fromString("rwxr-xr-x"));
        });
  }

  /** A pattern for what a job on node1 is told of this card. */
  public static String sentence(String card, String code) {
    return ("gpukeeper: %s on node1 failed at [-0-9]{10} [:0-9]{8} UTC \\(%s\\), which hit this job"
            + " and was not the fault of your code\\.")
        .formatted(card, code);
  }

  public String command(String name) {
    return folder + "/job " + name;
  }

  /** Returns its GPUs. */
  public String awaitStart(String name) {
    return Host.read(await(name + ".started")).strip();
  }

  /** Returns as the job exits. */
  public void end(String name, int status) {
    Host.unchecked(() -> Files.writeString(folder.resolve(name + ".status"), status + "\n"));
    await(name + ".ended");
  }

  /** Before its next run. */
  public void reset(String name) {
    for (String kind : new String[] {".started", ".status", ".ended"}) {
      Host.unchecked(() -> Files.deleteIfExists(folder.resolve(name + kind)));
    }
  }

  private Path await(String name) {
    Path file = folder.resolve(name);
    Host.await(name, PATIENCE, () -> Files.exists(file), () -> "");
    return file;
  }
}
