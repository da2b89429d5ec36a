package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.CardFacts;
import gpukeeper.health.inventory.Location;
import gpukeeper.util.Text;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Names a card by its place too, which only the ledger knows of a lost one. */
final class CardText {
  private final Journal journal;
  private final Map<PciAddress, String> labels;
  private @Nullable Map<String, CardFacts> facts;

  CardText(Journal journal, Map<PciAddress, String> labels) {
    this.journal = journal;
    this.labels = labels;
  }

  String title(GpuVerdict gpu) {
    Optional<String> place =
        Optional.ofNullable(facts().get(gpu.id())).map(it -> Location.of(it, labels).place());
    return gpu.title()
        + Optional.ofNullable(gpu.ref().address()).map(it -> " at " + it).orElse("")
        + place.map(it -> ", " + Text.oneLine(it, 64)).orElse("");
  }

  /** The card, and its gravest reason for not being at work. */
  String describe(GpuVerdict gpu) {
    return title(gpu) + ": " + why(gpu);
  }

  static String why(GpuVerdict gpu) {
    return gpu.causes().stream()
        .filter(cause -> cause.isFailure() || cause.isFence())
        .findFirst()
        .map(CardText::sentence)
        .orElse("It is fenced.");
  }

  static String sentence(Cause cause) {
    return cause.meaning().replaceFirst("\\.$", "") + " (" + cause.code() + ").";
  }

  private Map<String, CardFacts> facts() {
    if (facts == null) {
      try {
        facts = journal.state().cards();
      } catch (EnforceException unreadable) {
        // The end of the pass reports it.
        facts = Map.of();
      }
    }
    return facts;
  }
}
