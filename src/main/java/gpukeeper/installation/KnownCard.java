package gpukeeper.installation;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.CardFacts;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A card that a {@code GPU} argument can name.
 *
 * @param index null if the driver does not list it, or did not when it was last asked
 */
public record KnownCard(String id, @Nullable Integer index, CardFacts facts) {
  public String title() {
    return GpuRef.title(id, index);
  }

  /** A number of up to three digits is an index, and never the start of a UUID. */
  boolean isNamedBy(String argument) {
    String text = argument.strip().toLowerCase(Locale.ROOT);
    if (text.matches("\\d{1,3}")) {
      return Integer.valueOf(text).equals(index);
    }
    Optional<PciAddress> address = PciAddress.parse(text);
    if (address.isPresent()) {
      return address.get().equals(facts.identity().address());
    }
    String own = id.toLowerCase(Locale.ROOT);
    String start = text.startsWith("gpu-") ? text : "gpu-" + text;
    return own.equals(text) || (start.length() > "gpu-".length() && own.startsWith(start));
  }

  static List<KnownCard> named(String argument, List<KnownCard> cards) {
    List<KnownCard> exact =
        cards.stream().filter(card -> card.id().equalsIgnoreCase(argument.strip())).toList();
    return exact.isEmpty()
        ? cards.stream().filter(card -> card.isNamedBy(argument)).toList()
        : exact;
  }

  /** The one card that the argument names. Otherwise it fails with the candidates. */
  public static KnownCard theOne(String argument, List<KnownCard> cards) {
    List<KnownCard> named = named(argument, cards);
    if (named.size() == 1) {
      return named.get(0);
    }
    String quoted = "'" + Text.oneLine(argument, 100) + "'";
    if (cards.isEmpty()) {
      throw new Failure(
          Failure.USAGE,
          "No GPU matches "
              + quoted
              + ": the ledger knows none and the driver shows none. Name the daemon's --state-dir"
              + " and --run-dir.");
    }
    String problem = named.isEmpty() ? "No GPU matches " + quoted : quoted + " is ambiguous";
    throw new Failure(
        Failure.USAGE,
        problem
            + ". Name one of these by index, UUID or PCI address:\n"
            + (named.isEmpty() ? cards : named)
                .stream().map(KnownCard::asCandidate).collect(Collectors.joining("\n")));
  }

  private String asCandidate() {
    PciAddress address = facts.identity().address();
    return "  "
        + (index == null ? "-" : index)
        + "  "
        + id
        + "  "
        + (address == null ? "-" : address);
  }
}
