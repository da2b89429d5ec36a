package gpukeeper.installation;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** Finds the card that a {@code GPU} argument names. */
public final class GpuArgument {
  private GpuArgument() {}

  /** A number of up to three digits is an index, and never the start of a UUID. */
  private static boolean names(String argument, GpuRef card) {
    String text = argument.strip().toLowerCase(Locale.ROOT);
    if (text.matches("\\d{1,3}")) {
      return Integer.valueOf(text).equals(card.index());
    }
    Optional<PciAddress> address = PciAddress.parse(text);
    if (address.isPresent()) {
      return address.get().equals(card.address());
    }
    String own = card.id().toLowerCase(Locale.ROOT);
    String start = text.startsWith("gpu-") ? text : "gpu-" + text;
    return own.equals(text) || (start.length() > "gpu-".length() && own.startsWith(start));
  }

  static List<GpuRef> named(String argument, List<GpuRef> cards) {
    List<GpuRef> exact =
        cards.stream().filter(card -> card.id().equalsIgnoreCase(argument.strip())).toList();
    return exact.isEmpty() ? cards.stream().filter(card -> names(argument, card)).toList() : exact;
  }

  /** The one card that the argument names. Otherwise it fails with the candidates. */
  public static GpuRef theOne(String argument, List<GpuRef> cards) {
    List<GpuRef> named = named(argument, cards);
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
                .stream().map(GpuArgument::asCandidate).collect(Collectors.joining("\n")));
  }

  private static String asCandidate(GpuRef card) {
    return "  "
        + Objects.toString(card.index(), "-")
        + "  "
        + card.id()
        + "  "
        + Objects.toString(card.address(), "-");
  }
}
