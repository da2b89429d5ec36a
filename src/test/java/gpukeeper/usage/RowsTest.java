package gpukeeper.usage;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;

class RowsTest {
  @Property(seed = "1")
  void noTextLeavesItsCell(
      @ForAll @Size(max = 5)
          List<@StringLength(max = 8) @Chars({'a', '|', '\n', '\t', '\r', '<', '>', ' '}) String>
              texts)
      throws IOException {
    String printed =
        texts.stream()
            .map(text -> String.join(Rows.DELIMITER, "1", text, "z", "\n"))
            .collect(joining());
    List<List<String>> rows = new ArrayList<>();
    List<String> remarks = new ArrayList<>();
    assertThat(Rows.read(new BufferedReader(new StringReader(printed)), 3, rows::add, remarks::add))
        .isTrue();
    assertThat(remarks).isEmpty();
    assertThat(rows)
        .isEqualTo(
            texts.stream()
                .map(text -> List.of("1", text.replaceAll("\r\n|\\s", " ").strip(), "z"))
                .toList());
  }

  @Test
  void warningsBecomeNotes() throws IOException {
    QueryLog log = new QueryLog();
    assertThat(run("echo '*** Bad history file'; echo \"1${0}2$0\"; echo old knob >&2", log))
        .containsExactly(List.of("1", "2"));
    assertThat(log.notes()).containsExactly("sh said: *** Bad history file", "sh said: old knob");
  }

  @Test
  void aPartOfAnAnswerIsNone() {
    assertThatIOException()
        .isThrownBy(() -> run("echo \"1${0}2$0\"; echo lost it >&2; exit 1", new QueryLog()))
        .withMessage("lost it");
    assertThatIOException()
        .isThrownBy(() -> run("echo \"1${0}2\"", new QueryLog()))
        .withMessageContaining("middle of a record");
  }

  @Test
  void theSorterBringsAJobsRowsTogetherAndDropsRepeats() {
    List<List<List<String>>> jobs = new ArrayList<>();
    try (JobSorter sorter = new JobSorter()) {
      List.of("1,é", "10,x", "1.0,", "1,b", "1,b")
          .forEach(row -> sorter.add(List.of(row.split(",", -1))));
      sorter.forEachJob(new QueryLog(), jobs::add);
    }
    assertThat(jobs).hasToString("[[[1, b], [1, é]], [[1.0, ]], [[10, x]]]");
  }

  private static List<List<String>> run(String script, QueryLog log) throws IOException {
    List<List<String>> rows = new ArrayList<>();
    Rows.of(List.of("sh", "-c", script, Rows.DELIMITER), Map.of(), 2, log, rows::add);
    return rows;
  }
}
