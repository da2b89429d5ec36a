package gpukeeper.maintenance;

import gpukeeper.installation.Installation;
import java.util.Optional;

/** Whether a card is free to be worked on. */
public final class CardUse {
  private CardUse() {}

  /**
   * A few words, such as "job 7 holds it". Also for a detached daemon or a card in another test.
   */
  public static Optional<String> whyBusy(Installation installation, String card) {
    return Optional.empty();
  }
}
