package gpukeeper.scheduler.slurm.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How the hooks change a job's comments, which are two files here. */
class SacctCommentsTest {
  private static final Path LIBEXEC = Path.of("src/main/tree/libexec").toAbsolutePath();
  private static final String WORDS =
      "node=nid001234 run=0 gpus=8 usage=7.50 memory_mb=80210 energy_j=912400000 seen=100%"
          + " seconds=152030.3 held=8.00 each=0.94,0.94,0.94,0.94,0.94,0.94,0.93,0.93"
          + " card_mb=81559 v=2";
  private static final String ENTRY = "gpukeeper[" + WORDS + "]";
  private static final String JOBSTATS = "EpilogSlurmctld=/usr/local/sbin/slurmctldepilog.sh";
  private static final String SCRIPT =
      """
      export LC_ALL=C
      . "$0/gpukeeper-slurm-conf.bash" && . "$0/gpukeeper-slurm-comment.bash" || exit 9
      SLURM_CONF=slurm.conf read_our_comments
      ask() {
          case $1:$2 in
              sacct:*) printf 'COMPLETED\\x1f5\\x1f' && cat SystemComment <(printf '\\x1f') AdminComment && printf '\\x1f\\n' ;;
              sacctmgr:--immediate) printf %s "${8#*=}" >"${8%%=*}" ;;
          esac
      }
      enter 7 "$(entry_of "$1" "$2")"
      """;

  private record Comments(int status, String system, String admin) {}

  private static Comments enter(String setting, int nodes, String system, String admin)
      throws IOException {
    Path folder = Files.createTempDirectory("comments");
    try {
      Files.writeString(folder.resolve("slurm.conf"), setting + "\n");
      Path systemFile = Files.writeString(folder.resolve("SystemComment"), system);
      Path adminFile = Files.writeString(folder.resolve("AdminComment"), admin);
      ProcessBuilder bash =
          new ProcessBuilder("bash", "-c", SCRIPT, "" + LIBEXEC, WORDS, "" + nodes);
      int status = Cli.run(bash.directory(folder.toFile())).status();
      return new Comments(status, Files.readString(systemFile), Files.readString(adminFile));
    } finally {
      Folders.delete(folder);
    }
  }

  private static Comments enter(String system, String admin) throws IOException {
    return enter(JOBSTATS, 1, system, admin);
  }

  @Test
  void anEmptyAdminCommentIsLeftForJobstatsToFill() throws IOException {
    assertThat(enter("", "")).isEqualTo(new Comments(1, ENTRY, ""));
    assertThat(enter(ENTRY, "")).isEqualTo(new Comments(0, ENTRY, ""));
  }

  @Test
  void withoutAnEpilogOfTheControllersAdminCommentComesFirst() throws IOException {
    assertThat(enter("#" + JOBSTATS, 1, "", "")).isEqualTo(new Comments(1, "", ENTRY));
    assertThat(enter("", 1, "", "JS1:Short")).isEqualTo(new Comments(1, ENTRY, "JS1:Short"));
  }

  @Test
  void theSiteMayChooseTheComment() throws IOException {
    String admin = "#gpukeeper-sacct-field AdminComment\n" + JOBSTATS;
    assertThat(enter(admin, 1, "", "")).isEqualTo(new Comments(1, "", ENTRY));
    assertThat(enter(admin, 1, "", "JS1:Short")).isEqualTo(new Comments(1, ENTRY, "JS1:Short"));
    assertThat(enter("#gpukeeper-sacct-field SystemComment", 1, "theirs", ""))
        .isEqualTo(new Comments(3, "theirs", ""));
  }

  @Property(seed = "1", tries = 25)
  void anotherToolsTextIsNeverChanged(
      @ForAll
          @StringLength(min = 1, max = 30)
          @CharRange(from = '!', to = '~')
          @Chars({'\n', '\t', 'é'})
          String text)
      throws IOException {
    String mixed = "gpukeeper[node=n1 run=0 seen=0%] " + text;
    assertThat(enter(text, "")).isEqualTo(new Comments(1, text, ENTRY));
    assertThat(enter(mixed, text)).isEqualTo(new Comments(3, mixed, text));
  }

  @ParameterizedTest
  @ValueSource(strings = {"v1", "v2"})
  void storedEntriesStay(String format) throws IOException {
    List<String> comments =
        Files.readAllLines(Path.of("src/test/resources/slurm/sacct-comments-" + format + ".txt"));
    assertThat(comments).isNotEmpty();
    for (String stored : comments) {
      assertThat(enter(stored, ""))
          .isEqualTo(
              stored.startsWith("gpukeeper[")
                  ? new Comments(1, stored + " " + ENTRY, "")
                  : new Comments(1, stored, ENTRY));
    }
  }

  @Test
  void lateFiguresReplaceTheEntryThatHadNoneWhereverItIs() throws IOException {
    String other = " gpukeeper[node=nid001234 run=1 seen=0%]";
    assertThat(enter("", "gpukeeper[node=nid001234 run=0 seen=0%]" + other))
        .isEqualTo(new Comments(1, "", ENTRY + other));
  }

  @ParameterizedTest
  @ValueSource(ints = {300, 400, 600})
  void theLastOfHundredsOfNodesStillFits(int nodes) throws IOException {
    String entry = enter(JOBSTATS, nodes, "", "").system();
    assertThat(entry)
        .contains("gpus=8 usage=7.50", "energy_j=912400000", "seconds=152030.3", "v=2");
    assertThat(entry.contains("each=")).isEqualTo(nodes == 300);
    String others = ofOtherNodes(entry, nodes - 1);
    assertThat(enter(JOBSTATS, nodes, others, ""))
        .isEqualTo(new Comments(1, others + " " + entry, ""));
    assertThat(others + " " + entry).hasSizeLessThan(65_500);
  }

  @Test
  void aFullCommentIsNotCutShort() throws IOException {
    String full = ofOtherNodes(ENTRY, 65_000 / (ENTRY.length() + 1));
    assertThat(enter(full, "")).isEqualTo(new Comments(1, full, ENTRY));
    assertThat(enter(full, full)).isEqualTo(new Comments(3, full, full));
  }

  private static String ofOtherNodes(String entry, int count) {
    return IntStream.range(0, count)
        .mapToObj(node -> entry.replace("001234", "%06d".formatted(node)))
        .collect(Collectors.joining(" "));
  }
}
