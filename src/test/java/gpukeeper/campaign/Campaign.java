package gpukeeper.campaign;

import static gpukeeper.testing.Unchecked.io;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import gpukeeper.testing.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.slf4j.LoggerFactory;

/** Plays many histories. {@code src/test/campaign/run} starts it. */
public final class Campaign {
  /** A history waits for the disk hundreds of times. */
  private static final Path MEMORY = Path.of("/dev/shm");

  final Map<String, Integer> counts = new ConcurrentSkipListMap<>();
  final Map<Long, Throwable> failures = new ConcurrentSkipListMap<>();

  private final Plant plant;

  Campaign(long firstSeed, int histories, Plant plant, Consumer<History> afterEach) {
    this.plant = plant;
    LongStream.range(firstSeed, firstSeed + histories)
        .parallel()
        .forEach(seed -> play(seed, afterEach));
  }

  /** Takes the number of histories and the first seed. A single history is told in full. */
  public static void main(String[] arguments) {
    int histories = Integer.parseInt(arguments[0]);
    Campaign campaign =
        new Campaign(
            Long.parseLong(arguments[1]),
            histories,
            Plant.NONE,
            history -> System.out.print(histories == 1 ? history.account() + "\n" : ""));
    System.out.println(histories + " histories: " + campaign.counts);
    campaign.report().forEach(System.out::println);
    System.out.println(campaign.failures.size() + " failed.");
    if (histories == 1) {
      campaign.failures.values().forEach(Throwable::printStackTrace);
    }
    System.exit(campaign.failures.isEmpty() ? 0 : 1);
  }

  List<String> report() {
    return failures.entrySet().stream()
        .map(it -> "Seed " + it.getKey() + ": " + it.getValue().toString().replaceAll("\\s+", " "))
        .toList();
  }

  static {
    // Every full disk of every history would be logged.
    ((Logger) LoggerFactory.getLogger("gpukeeper.node")).setLevel(Level.ERROR);
  }

  private void play(long seed, Consumer<History> afterwards) {
    Path parent = Files.isWritable(MEMORY) ? MEMORY : Path.of(System.getProperty("java.io.tmpdir"));
    Path folder = io(() -> Files.createTempDirectory(parent, "gpukeeper-campaign"));
    try (History history = new History(folder, seed, plant)) {
      try {
        history.play();
      } catch (AssertionError | RuntimeException e) {
        failures.put(seed, e);
      }
      history.story().forEach(line -> counts.merge(line.split(":", 2)[0], 1, Integer::sum));
      counts.merge("steps checked", history.ticks(), Integer::sum);
      afterwards.accept(history);
    } finally {
      Folders.delete(folder);
    }
  }
}
