package gpukeeper.endurance;

import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The built daemon dies again and again, and each new one must show the node as it is. */
@Execution(ExecutionMode.CONCURRENT)
@Tag("slow")
class SuddenDeathIT {
  private static final int ROUNDS = Integer.getInteger("endurance.rounds", 2);
  private static final long SEED = Long.getLong("endurance.seed", 1);

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  Path dir;

  @Test
  void everyKillIsFollowedByACorrectState() throws Exception {
    try (Rounds rounds = new Rounds(dir, SEED)) {
      System.out.println("Kills, " + rounds.ofKills(ROUNDS));
    }
  }

  @Test
  void everyCrashInTheLibraryIsFollowedByACorrectState() throws Exception {
    try (Rounds rounds = new Rounds(dir, SEED)) {
      System.out.println("Crashes, " + rounds.ofCrashes(ROUNDS));
    }
  }
}
