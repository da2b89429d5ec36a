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

/** Reads a YAML file, keeping each node's line for error messages. */
final class YamlFile {
  private YamlFile() {}

  /**
   * Empty if the text holds nothing but comments. Mistakes are reported as those of {@code file}.
   */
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
          file,
          lineAt(text, text.indexOf(e.getCodePoint())),
          "it has a control character, or is not saved as UTF-8");
    } catch (IllegalArgumentException badEscape) {
      throw invalid(file, lineAt(text, text.indexOf("\\U")), "it has an escape of no character");
    } catch (YamlEngineException | StackOverflowError e) {
      throw invalid(file, 1, "it is nested or repeated beyond reason");
    }
  }

  private static ConfigException invalid(Path file, int line, String problem) {
    return new ConfigException(
        file, line, "This is not valid YAML: " + problem + ". Write each setting as `key: value`.");
  }
}
