package gpukeeper.health;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RulesDocumentedTest {
  @Test
  void theManualListsExactlyTheDefaultRules() throws IOException {
    Map<String, List<String>> codesByRest = new LinkedHashMap<>();
    for (Rule rule : Rules.DEFAULTS.all()) {
      String rest =
          String.join(
              " | ",
              Text.word(rule.kind()),
              Text.word(rule.health()),
              Text.word(rule.remedy()),
              rule.meaning().replaceFirst("^Xid \\d+: ", ""));
      codesByRest.computeIfAbsent(rest, unused -> new ArrayList<>()).add("`" + rule.code() + "`");
    }
    StringBuilder table =
        new StringBuilder("| Code | Kind | Health | Remedy | Meaning |\n|---|---|---|---|---|\n");
    codesByRest.forEach(
        (rest, codes) -> table.append("| " + String.join(", ", codes) + " | " + rest + " |\n"));
    assertThat(Files.readString(Path.of("docs/health.md"))).contains(table + "\n");
  }
}
