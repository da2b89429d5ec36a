package gpukeeper.scheduler.slurm;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** This machine's slurmd. */
public final class Slurmd {
  private Slurmd() {}

  /**
   * It opens its port only once it has found its GPUs. {@code scontrol show slurmd} would not do:
   * it ignores a node's own {@code Port=}.
   */
  public static boolean listens(int port) {
    Pattern listener = Pattern.compile(" *\\d+: \\w+:%04X \\w+:0000 0A .*".formatted(port));
    for (String table : List.of("tcp", "tcp6")) {
      try (Stream<String> sockets = Files.lines(Path.of("/proc/net", table))) {
        if (sockets.anyMatch(listener.asMatchPredicate())) {
          return true;
        }
      } catch (IOException | UncheckedIOException protocolIsOff) {
        // The other table may have it.
      }
    }
    return false;
  }
}
