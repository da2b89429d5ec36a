package gpukeeper.config;

import gpukeeper.gpu.SiteCheck;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The value of {@code checks}: a list of checks with a name each, or checks under their names. */
final class SiteChecks {
  private static final int MOST = 32;

  /** It becomes a label, and a part of a drain's reason. */
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][\\w.-]{0,39}");

  private static final Pattern SHELL = Pattern.compile("[|&;<>$`*]");

  private SiteChecks() {}

  static List<SiteCheck> parse(String yaml) {
    return YamlValue.read(Path.of("checks"), yaml, SiteChecks::of);
  }

  static List<SiteCheck> of(YamlValue all) {
    Map<String, SiteCheck> checks = new LinkedHashMap<>();
    if (all.isList()) {
      all.items().forEach(entry -> add(checks, entry.get("name").text().orElse(""), entry));
    } else if (all.entries().containsKey("command")) {
      throw all.get("command").mistake("checks takes a list. Start each check with `- name:`.");
    } else {
      all.eachEntry(entry -> add(checks, entry.name, entry));
    }
    return List.copyOf(checks.values());
  }

  private static void add(Map<String, SiteCheck> checks, String name, YamlValue entry) {
    if (entry.entries().containsKey("timeout")) {
      throw entry.get("timeout").unknown("key", "timeout", "deadline");
    }
    entry.allow(List.of("name", "command", "interval", "deadline"), List.of());
    YamlValue named = entry.get("name");
    if (!NAME.matcher(name).matches()) {
      throw named.mistake(
          "A check needs a name of up to 40 letters, digits, dots, dashes and underscores.");
    }
    if (checks.containsKey(name)) {
      throw named.mistake("Two checks are called " + name + ". Rename one.");
    }
    if (checks.size() == MOST) {
      throw named.mistake("There may be " + MOST + " checks at most. Join some in one script.");
    }
    checks.put(
        name,
        new SiteCheck(
            name,
            command(name, entry.get("command")),
            entry.get("interval").parse(Values.duration("1s", "1d"), Duration.ofMinutes(1)),
            entry.get("deadline").parse(Values.duration("100ms", "10m"), Duration.ofSeconds(10))));
  }

  private static List<String> command(String name, YamlValue command) {
    List<String> words =
        new ArrayList<>(
            command.isList() ? command.words() : command.parse(SiteChecks::words, List.of()));
    if (words.isEmpty() || words.get(0).isBlank()) {
      throw command.mistake("The check " + name + " has no command. Give it one.");
    }
    if (words.get(0).contains("/")) {
      Path program = Given.parse(command.where(), "the check " + name, words.get(0), Values::path);
      words.set(0, command.besideTheFile(program).toString());
    }
    return List.copyOf(words);
  }

  /** A pipe or a variable would be passed on as a word, and the check might well pass. */
  private static List<String> words(String text) {
    if (SHELL.matcher(text).find() || text.contains("\"") || text.contains("'")) {
      throw new ConfigException(
          "No shell runs it. Write a list, such as [sh, -c, 'mount | grep -q /scratch || exit"
              + " 2'].");
    }
    return Values.words(text);
  }
}
