package gpukeeper.config;

import static gpukeeper.config.TextFile.lineAt;

import gpukeeper.util.Text;
import java.nio.file.Path;
import java.util.Optional;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.ScalarNode;

/** Reads a YAML file, keeping each node's line for error messages. */
final class YamlFile {
  private YamlFile() {}

  /** Empty if the file holds nothing but comments. */
  static Optional<Node> read(Path file) {
    return parse(file, TextFile.read(file));
  }

  /** Mistakes are reported as those of {@code file}. */
  static Optional<Node> parse(Path file, String yaml) {
    // Tabs at a line's end mean nothing.
    String text = yaml.replaceAll("(?m)(?<![ \\t])[ \\t]++$", "");
    try {
      return new Compose(LoadSettings.builder().build()).composeString(text);
    } catch (MarkedYamlEngineException e) {
      int line = e.getProblemMark().map(Mark::getLine).orElse(0);
      boolean tab = text.lines().skip(line).findFirst().orElse("").contains("\t");
      throw invalid(
          file,
          line + 1,
          tab ? "it has a tab, where YAML wants spaces" : Text.oneLine(e.getProblem(), 200));
    } catch (ReaderException e) {
      throw invalid(
          file, lineAt(text, text.indexOf(e.getCodePoint())), "it has a control character");
    } catch (IllegalArgumentException badEscape) {
      throw invalid(file, lineAt(text, text.indexOf("\\U")), "it has an escape of no character");
    } catch (YamlEngineException | StackOverflowError e) {
      throw invalid(file, 1, "it is nested or repeated beyond reason");
    }
  }

  private static ConfigException invalid(Path file, int line, String problem) {
    return new ConfigException(
        file
            + ":"
            + line
            + ": This is not valid YAML: "
            + problem
            + ". Write each setting as `key: value`.");
  }

  static boolean isEmpty(Node node) {
    return node instanceof ScalarNode scalar
        && (scalar.getValue().isBlank()
            || (scalar.isPlain() && scalar.getValue().matches("~|null")));
  }

  static int line(Node node) {
    return node.getStartMark().map(Mark::getLine).orElse(0) + 1;
  }
}
