package gpukeeper.config;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads a refused file entry by entry, so that a mistake costs only the entry that has it. */
final class Salvage {
  private static final Pattern WORD = Pattern.compile("[\\w.-]+");
  private static final Pattern COMMENT = Pattern.compile("(^|\\s)#.*");

  /** A list's items and a closing bracket may stand as far left as their key. */
  private static final Pattern SEQUEL = Pattern.compile("\\s*(- |[\\]}])");

  private final ConfigFile file;
  private final List<Setting<?>> known;
  private final Set<Setting<?>> suspected = new HashSet<>();
  private final Set<Setting<?>> contradicted = new HashSet<>();

  private Salvage(ConfigFile file, List<Setting<?>> known) {
    this.file = file;
    this.known = known;
  }

  /** Fills {@code file}, and returns the settings that the rest of the text may have meant. */
  static Set<Setting<?>> read(String yaml, ConfigFile file, List<Setting<?>> known) {
    Salvage salvage = new Salvage(file, known);
    entries(yaml.lines().filter(line -> !bare(line).isEmpty()).toList()).forEach(salvage::top);
    file.values.keySet().removeAll(salvage.contradicted);
    salvage.suspected.addAll(salvage.contradicted);
    salvage.suspected.removeAll(file.values.keySet());
    return salvage.suspected;
  }

  private void top(List<String> lines) {
    String head = lines.get(0);
    String section = bare(head).replaceFirst(":$", ".");
    if (section.endsWith(".") && known.stream().anyMatch(one -> one.key().startsWith(section))) {
      entries(lines.subList(1, lines.size())).forEach(entry -> entry(head + "\n", entry));
    } else {
      entry("", lines);
    }
  }

  private void entry(String section, List<String> lines) {
    if (reads(section + String.join("\n", lines))) {
      return;
    }
    // The mistake may be a next line that is indented too far.
    if (!bare(lines.get(0)).endsWith(":")) {
      reads(section + lines.get(0));
    }
    lines.forEach(line -> WORD.matcher(bare(line)).results().forEach(w -> suspect(w.group())));
  }

  private boolean reads(String yaml) {
    Map<Setting<?>, Given> before = new HashMap<>(file.values);
    try {
      file.read(yaml);
      return true;
    } catch (ConfigException toldAlready) {
      return false;
    } finally {
      file.values.forEach(
          (setting, now) -> {
            if (!before.getOrDefault(setting, now).value().equals(now.value())) {
              contradicted.add(setting);
            }
          });
    }
  }

  private void suspect(String word) {
    known.stream().filter(one -> Spelling.mayMean(word, one.key())).forEach(suspected::add);
  }

  /** Each line with those that are indented under it. */
  private static List<List<String>> entries(List<String> lines) {
    List<List<String>> entries = new ArrayList<>();
    int margin = Integer.MAX_VALUE;
    for (String line : lines) {
      int indent = line.length() - line.stripLeading().length();
      if (entries.isEmpty() || (indent <= margin && !SEQUEL.matcher(line).lookingAt())) {
        entries.add(new ArrayList<>());
        margin = indent;
      }
      entries.get(entries.size() - 1).add(line);
    }
    return entries;
  }

  private static String bare(String line) {
    return COMMENT.matcher(line).replaceFirst("").strip();
  }
}
