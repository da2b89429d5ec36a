package gpukeeper.scheduler.htcondor.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.api.RunFolder;
import gpukeeper.scheduler.htcondor.ClassAd;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class CronJobTest {
  @Provide
  Arbitrary<String> awkward() {
    return Arbitraries.strings().withChars("aB1 \t'\"=-#.\u2028").ofMaxLength(12);
  }

  @Provide
  Arbitrary<List<String>> words() {
    return awkward().list().ofMaxSize(5);
  }

  @Property(seed = "1")
  void quotedArgumentsComeBack(@ForAll("words") List<String> words) {
    String quoted =
        words.stream()
            .map(word -> "'" + word.replace("'", "''").replace("\"", "\"\"") + "'")
            .collect(Collectors.joining(" ", "\"", "\""));
    assertThat(arguments(quoted)).isEqualTo(words);
  }

  @Property(seed = "1")
  void theRunFolderOfSetupComesBack(@ForAll("awkward") String name) {
    Path folder = Path.of("/run/x" + name.replace('\u2028', '_'));
    String text = SetUpText.of(Path.of("/opt"), new RunFolder(folder));
    assertThat(CronJob.ours(new ClassAd(text)).stream().map(job -> job.arguments().get(0)))
        .containsExactly(folder + "/machine.ad", folder.toString(), folder.toString());
  }

  @Example
  void theOldSyntaxHasNoQuotes() {
    assertThat(arguments("it's  /run/a")).containsExactly("it's", "/run/a");
  }

  @Example
  void aQuoteMayStandInsideAWordOrBeLeftOpen() {
    assertThat(arguments("\"a'b c'd '' '$1 \\e\"")).containsExactly("ab cd", "", "$1 \\e");
  }

  private static List<String> arguments(String text) {
    return new CronJob("A", new ClassAd("STARTD_CRON_A_ARGS = " + text)).arguments();
  }
}
