package gpukeeper.maintenance;

import gpukeeper.health.CardFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;

/** Which cards must be reset together, by nvidia-smi's manual. It does no I/O. */
final class ResetGroup {
  /** Every Pascal, Volta and Turing card that has NVLink. A card that hangs tells only its name. */
  private static final Pattern BEFORE_AMPERE =
      Pattern.compile("\\b(G?[PV]100|PG50\\d|TITAN|Quadro RTX|RTX 20[78]0)");

  private static final Pattern AMPERE_ON_SWITCHES = Pattern.compile("\\b(A[18]00|PG5[01]\\d)");

  private ResetGroup() {}

  /** The card comes first. */
  static List<String> of(
      String card, Map<String, CardFacts> cards, BooleanSupplier fabricManagerRuns) {
    List<String> group = new ArrayList<>(List.of(card));
    CardFacts facts = cards.get(card);
    if (facts == null) {
      return group;
    }
    String name = String.valueOf(facts.identity().name());
    boolean together =
        BEFORE_AMPERE.matcher(name).find()
            || (facts.switched()
                ? AMPERE_ON_SWITCHES.matcher(name).find() && !fabricManagerRuns.getAsBoolean()
                // The driver allows one end of a bridge alone, but the other may then get Xid 74.
                : facts.peers().size() == 1);
    for (int next = 0; together && next < group.size(); next++) {
      CardFacts member = cards.getOrDefault(group.get(next), facts);
      cards.forEach(
          (id, other) -> {
            if (!group.contains(id)
                && (member.peers().contains(id) || (member.switched() && other.switched()))) {
              group.add(id);
            }
          });
    }
    return group;
  }
}
