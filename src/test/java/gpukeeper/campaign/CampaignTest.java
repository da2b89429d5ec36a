package gpukeeper.campaign;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Random histories of a node, with every {@link Promise} checked at every step. */
class CampaignTest {
  private static final long FIRST_SEED = Long.getLong("campaign.seed", 0);
  private static final int HISTORIES = Integer.getInteger("campaign.histories", 100);
  private static final Path MEMORY = Path.of("/dev/shm");

  @TempDir Path onDisk;

  @Test
  void everyHistoryKeepsEveryPromise() {
    Map<String, Integer> counts = new TreeMap<>();
    List<String> failures = new ArrayList<>();
    for (long seed = FIRST_SEED; seed < FIRST_SEED + HISTORIES; seed++) {
      try {
        play(
            seed,
            history -> {
              history.story().forEach(line -> counts.merge(line.split(":", 2)[0], 1, Integer::sum));
              counts.merge("steps checked", history.ticks(), Integer::sum);
            });
      } catch (AssertionError e) {
        failures.add(e.getMessage());
      }
    }
    System.out.println(HISTORIES + " histories: " + counts);
    assertThat(failures).as("Replay one with: src/test/campaign/run 1 SEED").isEmpty();
  }

  @Test
  void aSeedDecidesItsHistory() {
    List<String> accounts = new ArrayList<>();
    for (long seed : List.of(1L, 2L, 1L)) {
      play(seed, history -> accounts.add(history.account()));
    }
    assertThat(accounts.get(2)).isEqualTo(accounts.get(0)).isNotEqualTo(accounts.get(1));
  }

  /** In memory if it can be, since a history waits for the disk hundreds of times. */
  private void play(long seed, Consumer<History> afterwards) {
    Path folder = io(() -> Files.createTempDirectory(Files.isWritable(MEMORY) ? MEMORY : onDisk, "gpukeeper"));
    History history = new History(folder, seed);
    try (history) {
      history.play();
      afterwards.accept(history);
    } catch (AssertionError | RuntimeException e) {
      if (HISTORIES == 1) {
        System.out.println(history.account());
        e.printStackTrace(System.out);
      }
      throw new AssertionError("\nSeed " + seed + ": " + e, e);
    } finally {
      Folders.delete(folder);
    }
  }
}
