package gpukeeper.enforce;

import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the command of {@code enforce.on-change} knows. The names of the components are the stored
 * format.
 *
 * @param offer what it has been given since, and has not taken
 */
record Told(int version, Findings findings, @Nullable Offer offer) {
  private static final int VERSION = 1;
  private static final int LONGEST_PAUSE_MINUTES = 60;

  record Offer(Findings findings, int tries, Instant time) {
    Offer {
      Objects.requireNonNull(findings);
      Objects.requireNonNull(time);
    }
  }

  Told {
    if (!findings.isSound()) {
      throw new IllegalArgumentException("These are no findings");
    }
  }

  static Told of(Findings findings) {
    return new Told(VERSION, findings, null);
  }

  /** A first failure is tried again at once. The pauses then double from a minute. */
  Optional<Duration> waitBefore(Findings news, Instant now) {
    if (offer == null || offer.tries < 2 || !offer.findings.equals(news)) {
      return Optional.empty();
    }
    long minutes = (long) Math.min(LONGEST_PAUSE_MINUTES, Math.pow(2, offer.tries - 2));
    Duration left = Duration.ofMinutes(minutes).minus(Duration.between(offer.time, now).abs());
    return Optional.of(left).filter(it -> it.compareTo(Duration.ZERO) > 0);
  }

  Told offering(Findings news, Instant now) {
    int tries = offer != null && offer.findings.equals(news) ? offer.tries : 0;
    return new Told(VERSION, findings, new Offer(news, tries + 1, now));
  }

  boolean isFirstTry() {
    return offer != null && offer.tries == 1;
  }

  Told accepted() {
    return of(Objects.requireNonNull(offer).findings);
  }

  /** The run folder stands in for a state folder that is full, just when there may be news. */
  record Store(Path stateFolder, Path runFolder) {
    private static final String NAME = "on-change.json";

    /** What cannot be read counts as not told, since twice is better than never. */
    Told read() {
      for (Path file : List.of(spare(), stateFolder.resolve(NAME))) {
        try {
          return Json.read(file, VERSION, Told.class);
        } catch (IOException noneThere) {
          // On to the next.
        }
      }
      return of(Findings.NONE);
    }

    void save(Told told) {
      String text = Json.compact(told) + "\n";
      try {
        SafeFiles.replaceDurably(stateFolder.resolve(NAME), text);
        Files.deleteIfExists(spare());
      } catch (IOException unwritable) {
        try {
          SafeFiles.replace(spare(), text);
        } catch (IOException e) {
          throw new EnforceException(
              "Cannot write " + SafeFiles.explain(unwritable) + ".",
              "Run enforce as root, or free space.");
        }
      }
    }

    /** A demo and a real daemon share a run folder. */
    private Path spare() {
      return runFolder.resolve(
          "unsaved-%08x-%s".formatted(stateFolder.toString().hashCode(), NAME));
    }
  }
}
