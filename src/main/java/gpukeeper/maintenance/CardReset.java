package gpukeeper.maintenance;

import gpukeeper.installation.Installation;
import java.util.List;
import java.util.Optional;

/** Resets one card, with the peers that the driver demands. */
public final class CardReset {
  private CardReset() {}

  public static List<String> group(Installation installation, String card) {
    return List.of(card);
  }

  /** For a group that the scheduler has already been seen to keep jobs off. */
  public static Optional<String> ofFenced(Installation installation, String card) {
    return Optional.of("Not built yet.");
  }
}
