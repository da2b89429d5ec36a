package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.util.Clock;
import gpukeeper.util.Json;
import gpukeeper.util.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The site's reboot command. HTCondor knows nothing of a reboot, so a note says that one is coming.
 *
 * @param note in the run folder
 * @param boot the id of this one
 */
public record Reboot(List<String> command, Path note, String boot) {
  public static final String NOTE = "htcondor-reboot.json";

  private static final int VERSION = 1;
  private static final Duration DEADLINE = Duration.ofMinutes(1);
  private static final Duration TAKES = Duration.ofMinutes(10);

  private record Asked(int version, @Nullable String boot, @Nullable Instant time) {}

  public Optional<String> whyImpossible() {
    return Program.onPath(command.get(0)).isPresent()
        ? Optional.empty()
        : Optional.of("the program of htcondor.reboot-command is not found");
  }

  /** A command that fails is noted too: the shutdown that it began may be what ended it. */
  void ask(Actions actions, Instant now) {
    try {
      actions.change(command, DEADLINE, "Check htcondor.reboot-command.");
    } finally {
      actions.write(note, Json.compact(new Asked(VERSION, boot, now)) + "\n", draft -> {});
    }
  }

  boolean isComing(Instant now) {
    try {
      Asked asked = Json.read(note, VERSION, Asked.class);
      return boot.equals(asked.boot())
          && asked.time() != null
          && Clock.areWithin(TAKES, asked.time(), now);
    } catch (IOException none) {
      return false;
    }
  }
}
