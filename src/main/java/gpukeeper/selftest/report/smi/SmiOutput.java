package gpukeeper.selftest.report.smi;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What nvidia-smi's commands printed, as texts by GPU and key. A key is a field of {@code
 * --query-gpu}, a path in {@code -q} such as {@code PCI/Tx Throughput}, or another command's name
 * and label. Lines that fit no form are passed over.
 */
public final class SmiOutput {
  private static final Pattern GPU = Pattern.compile("GPU \\d+:.*\\(UUID: (\\S+)\\)");
  private static final Pattern MIG = Pattern.compile("MIG .*\\(UUID: (\\S+)\\)");
  private static final Pattern LINK = Pattern.compile("Link (\\d+): (?:([^:]+): )?(.+)");

  private final Map<String, Map<String, List<String>>> gpus = new LinkedHashMap<>();

  public Set<String> uuids() {
    return Set.copyOf(gpus.keySet());
  }

  /** Several where the key comes once for each link, process or instance. Case does not count. */
  public List<String> texts(String uuid, String key) {
    return gpus.getOrDefault(uuid, Map.of()).getOrDefault(key.toLowerCase(Locale.ROOT), List.of());
  }

  private void add(String uuid, String key, String text) {
    gpus.computeIfAbsent(uuid, first -> new HashMap<>())
        .computeIfAbsent(key.toLowerCase(Locale.ROOT), first -> new ArrayList<>())
        .add(text.strip());
  }

  /** {@code --query-gpu=FIELDS --format=csv,noheader}. One of the fields is {@code uuid}. */
  void readCsv(List<String> fields, String text) {
    for (String line : text.lines().toList()) {
      List<String> cells = List.of(line.split(", ", -1));
      if (cells.size() == fields.size() && cells.get(fields.indexOf("uuid")).startsWith("GPU-")) {
        for (int i = 0; i < cells.size(); i++) {
          // Driver 550 puts a label before the fabric's two values.
          String cell = cells.get(i).replaceFirst("^(state|status) ", "");
          add(cells.get(fields.indexOf("uuid")).strip(), fields.get(i), cell);
        }
      }
    }
  }

  /** {@code -q}, whose indentation makes a tree. */
  void readTree(String text) {
    for (String card : text.split("(?m)^GPU (?=\\p{XDigit}+:)", -1)) {
      List<Map.Entry<String, String>> entries = new ArrayList<>();
      NavigableMap<Integer, String> path = new TreeMap<>();
      for (String line : card.lines().filter(each -> each.startsWith(" ")).toList()) {
        String[] halves = line.split(" : ", 2);
        int indent = line.length() - line.stripLeading().length();
        if (!line.isBlank()) {
          path.tailMap(indent, true).clear();
          path.put(indent, halves[0].strip());
        }
        if (!line.isBlank() && halves.length == 2) {
          entries.add(Map.entry(String.join("/", path.values()), halves[1].strip()));
        }
      }
      entries.stream()
          .filter(entry -> entry.getKey().equals("GPU UUID") && entry.getValue().startsWith("GPU-"))
          .findFirst()
          .ifPresent(uuid -> entries.forEach(e -> add(uuid.getValue(), e.getKey(), e.getValue())));
    }
  }

  /**
   * {@code -L} and {@code nvlink}. A link's line with a label goes under {@code COMMAND/LABEL}. One
   * without goes under the command, with the link's number before its text.
   */
  void readList(String command, String text) {
    String uuid = null;
    for (String line : text.lines().map(String::strip).toList()) {
      Matcher gpu = GPU.matcher(line);
      Matcher mig = MIG.matcher(line);
      Matcher link = LINK.matcher(line);
      if (gpu.matches()) {
        uuid = gpu.group(1);
        add(uuid, command + "/GPU", uuid);
      } else if (uuid != null && mig.matches()) {
        add(uuid, command + "/MIG", mig.group(1));
      } else if (uuid != null && link.matches() && link.group(2) != null) {
        add(uuid, command + "/" + link.group(2), link.group(3));
      } else if (uuid != null && link.matches()) {
        add(uuid, command, link.group(1) + " " + link.group(3));
      }
    }
  }

  /** {@code dmon}'s last row of each card. It gives only indices, so the CSV must come first. */
  void readMonitor(String text) {
    List<String> columns = List.of();
    Map<String, List<String>> lastRows = new HashMap<>();
    for (String line : text.lines().toList()) {
      List<String> cells = List.of(line.replace("#", "").strip().split("\\s+", -1));
      if (cells.get(0).equals("gpu") && columns.isEmpty()) {
        columns = cells;
      } else if (cells.size() == columns.size()) {
        lastRows.put(cells.get(0), cells);
      }
    }
    for (String uuid : uuids()) {
      for (String index : List.copyOf(texts(uuid, "index"))) {
        List<String> row = lastRows.getOrDefault(index, List.of());
        for (int i = 1; i < row.size(); i++) {
          add(uuid, "dmon/" + columns.get(i), row.get(i).equals("-") ? "-" : row.get(i) + " %");
        }
      }
    }
  }
}
