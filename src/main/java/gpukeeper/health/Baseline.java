package gpukeeper.health;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The best that a card or the node has had, which is what it is held to. The names of the
 * components and the keys are part of the stored format.
 *
 * @param names what a port or sensor was last called, for when it is gone
 */
public record Baseline(Map<String, Integer> levels, Map<String, String> names) {
  /** The action that carries a new baseline. */
  static final String NOTED = "baseline";

  /** The operator's action that drops the baseline, and ends the comparison with other cards. */
  public static final String ACCEPTED = "accept";

  public static final Baseline NONE = new Baseline(Map.of(), Map.of());

  public static final String LANES = "pcie-lanes";
  public static final String GENERATION = "pcie-generation";
  public static final String LINKS = "nvlinks";

  // Each of these is followed by an address or a key.
  public static final String LINKS_TO = "nvlinks:";
  public static final String PORT = "port:";
  public static final String SENSOR = "sensor:";
  public static final String SOURCE = "source:";

  /** Keeps a record within the ledger's longest line. */
  private static final int MOST = 160;

  public Baseline {
    levels = Collections.unmodifiableMap(new TreeMap<>(Map.copyOf(levels)));
    names = Collections.unmodifiableMap(new TreeMap<>(Map.copyOf(names)));
  }

  static boolean isConcerned(LedgerRecord action) {
    return NOTED.equals(action.code()) || ACCEPTED.equals(action.code());
  }

  public int level(String key) {
    return levels.getOrDefault(key, 0);
  }

  public String name(String key) {
    return names.getOrDefault(key, key);
  }

  /** What follows the prefix in each key that has it. */
  public List<String> under(String prefix) {
    return levels.keySet().stream()
        .filter(key -> key.startsWith(prefix))
        .map(key -> key.substring(prefix.length()))
        .toList();
  }

  /** A level never falls, and NaN changes nothing. */
  public Baseline raised(String key, double level) {
    if (!(Math.floor(level) > level(key)) || (levels.size() >= MOST && level(key) == 0)) {
      return this;
    }
    Map<String, Integer> raised = new HashMap<>(levels);
    raised.put(key, (int) level);
    return new Baseline(raised, names);
  }

  public Baseline named(String key, String name) {
    if (level(key) == 0 || name.equals(names.get(key))) {
      return this;
    }
    Map<String, String> named = new HashMap<>(names);
    named.put(key, name);
    return new Baseline(levels, named);
  }

  public Baseline without(String key) {
    Map<String, Integer> fewer = new HashMap<>(levels);
    Map<String, String> fewerNames = new HashMap<>(names);
    fewer.remove(key);
    fewerNames.remove(key);
    return new Baseline(fewer, fewerNames);
  }
}
