package gpukeeper.config;

import gpukeeper.util.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;

/** A value, list or section of a YAML file. Every refusal has its file and line. */
public final class YamlValue {
  private static final int MOST_MISTAKES = 20;

  private static final Node ABSENT = new ScalarNode(Tag.NULL, "", ScalarStyle.PLAIN);

  private record Document(Path file, Map<String, Node> keys, Set<String> mistakes) {}

  /** The key that it stands under. */
  public final String name;

  /** With the keys of the sections round it, as in {@code health.failed-after}. */
  final String path;

  private final Document document;
  private final Node place;
  private final Node node;
  private final Map<String, YamlValue> entries = new LinkedHashMap<>();

  private YamlValue(Document document, String section, String name, Node place, Node node) {
    this.document = document;
    this.name = name;
    this.path = section.isEmpty() ? name : section + "." + name;
    this.place = place;
    this.node = node;
  }

  /** The file is refused whole, with all the mistakes that were found. */
  public static <T> T read(Path file, Function<YamlValue, T> reader) {
    return read(file, TextFile.read(file), reader);
  }

  static <T> T read(Path file, String yaml, Function<YamlValue, T> reader) {
    Document document = new Document(file, new HashMap<>(), new LinkedHashSet<>());
    Set<String> mistakes = document.mistakes();
    Node root = YamlFile.parse(file, yaml).orElse(ABSENT);
    try {
      T result = reader.apply(new YamlValue(document, "", "", root, root));
      if (mistakes.isEmpty()) {
        return result;
      }
    } catch (ConfigException e) {
      mistakes.add(String.valueOf(e.getMessage()));
    }
    throw new ConfigException(String.join("\n", mistakes.stream().limit(MOST_MISTAKES).toList()));
  }

  /** A mistake in one entry does not hide those in the next. */
  void eachEntry(Consumer<YamlValue> action) {
    each(entries().values(), action);
  }

  private <T> void each(Collection<T> all, Consumer<T> action) {
    for (T one : all) {
      try {
        action.accept(one);
      } catch (ConfigException e) {
        document.mistakes().add(String.valueOf(e.getMessage()));
      }
    }
  }

  public Map<String, YamlValue> entries() {
    if (node instanceof MappingNode section && entries.isEmpty()) {
      each(section.getValue(), this::addEntry);
    } else if (!isSection() && !isEmpty()) {
      throw mistake(title() + " must hold `key: value` lines, with a space after each colon.");
    }
    return entries;
  }

  private void addEntry(NodeTuple pair) {
    String key =
        new YamlValue(document, "", "A key", pair.getKeyNode(), pair.getKeyNode())
            .parse(text -> text);
    YamlValue entry = new YamlValue(document, path, key, pair.getKeyNode(), pair.getValueNode());
    Node earlier = document.keys().putIfAbsent(entry.path, pair.getKeyNode());
    if (earlier != null) {
      throw entry.mistake(
          "'" + entry.path + "' is also set in line " + line(earlier) + ". Remove one.");
    }
    entries.put(key, entry);
  }

  /** An empty value at this section's line if the key is absent. */
  public YamlValue get(String key) {
    return entries().getOrDefault(key, new YamlValue(document, path, key, place, ABSENT));
  }

  /** Refuses every other key. Those in {@code unsupported} are real ones, and not misspelt. */
  public void allow(List<String> supported, List<String> unsupported) {
    for (YamlValue entry : entries().values()) {
      if (unsupported.contains(entry.name)) {
        throw entry.mistake(entry.name + " is not supported by gpukeeper. Remove it.");
      }
      if (!supported.contains(entry.name)) {
        throw entry.unknown("key", entry.name, Spelling.nearest(entry.name, supported));
      }
    }
  }

  private boolean isEmpty() {
    return node instanceof ScalarNode scalar
        && (scalar.getValue().isBlank()
            || (scalar.isPlain() && scalar.getValue().matches("~|null")));
  }

  boolean isSection() {
    return node instanceof MappingNode;
  }

  boolean isList() {
    return node instanceof SequenceNode;
  }

  List<YamlValue> items() {
    if (!isEmpty() && !isList()) {
      throw mistake(title() + " takes a list, such as [a, b].");
    }
    List<YamlValue> items = new ArrayList<>();
    for (Node item : node instanceof SequenceNode list ? list.getValue() : List.<Node>of()) {
      items.add(new YamlValue(document, path, Integer.toString(items.size() + 1), item, item));
    }
    return items;
  }

  /** A list's items as they are written, even empty ones. */
  public List<String> words() {
    return items().stream().map(YamlValue::scalar).toList();
  }

  public Optional<String> text() {
    return isEmpty() ? Optional.empty() : Optional.of(scalar());
  }

  private String scalar() {
    if (node instanceof ScalarNode scalar) {
      return scalar.getValue();
    }
    throw mistake(
        title()
            + " takes one value, not a list or a section. Put quotes round a value that has [ or"
            + " {.");
  }

  <T> T parse(Function<String, T> parser) {
    if (isEmpty()) {
      throw mistake(title() + " has no value. Give it one, or remove the line.");
    }
    return Given.parse(where(), path, scalar(), parser);
  }

  public <T> T parse(Function<String, T> parser, T ifEmpty) {
    return isEmpty() ? ifEmpty : parse(parser);
  }

  /** The daemon and a command start in different folders, and must still mean the same path. */
  Path besideTheFile(Path relative) {
    return document.file().toAbsolutePath().resolveSibling(relative).normalize();
  }

  ConfigException unknown(String what, String word, String nearest) {
    return mistake(
        "Unknown %s '%s'. Did you mean '%s'?".formatted(what, Text.oneLine(word, 100), nearest));
  }

  public ConfigException mistake(String message) {
    return new ConfigException(document.file(), line(place), Text.oneLine(message, 400));
  }

  String where() {
    return document.file() + ":" + line(place);
  }

  private static int line(Node node) {
    return node.getStartMark().map(Mark::getLine).orElse(0) + 1;
  }

  private String title() {
    return path.isEmpty() ? "The file" : Text.oneLine(path, 100);
  }
}
