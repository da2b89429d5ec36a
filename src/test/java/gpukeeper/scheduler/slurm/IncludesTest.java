package gpukeeper.scheduler.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.util.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The daemon and the hooks follow an Include to the file that Slurm would read. */
class IncludesTest {
  private static final String READER = "src/main/tree/libexec/gpukeeper-slurm-conf.bash";

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "Include %c.conf, hpc",
    "include %c.conf # ours, hpc",
    "Include sub/nested.conf, other",
    "Include *.conf, ''",
    "#Include other.conf, ''"
  })
  void bothReadTheSameFile(String line, String expected) throws IOException {
    Files.createDirectory(folder.resolve("sub"));
    for (String name : List.of("hpc", "HPC", "other", "sub/other")) {
      Files.writeString(
          folder.resolve(name + ".conf"), "Prolog=%1$s\n#gpukeeper-run-dir %1$s".formatted(name));
    }
    Files.writeString(folder.resolve("sub/nested.conf"), "Include other.conf\n");
    Files.writeString(
        folder.resolve("name"), "SlurmUser=root ClusterName = \"HPC\"\n# ClusterName=other\n");
    Path conf = Files.writeString(folder.resolve("slurm.conf"), "Include name\n" + line + "\n");

    assertThat(ConfFile.value(ConfFile.read(conf), "prolog")).isEqualTo(expected);
    Program.Result comments =
        Program.run(
            List.of("bash", "-c", ". " + READER + " && our_comments \"$SLURM_CONF\" 0"),
            Duration.ofMinutes(1),
            Map.of("SLURM_CONF", conf.toString()));
    assertThat(comments.exitCode()).isZero();
    assertThat(comments.output())
        .isEqualTo(expected.isEmpty() ? "" : "#gpukeeper-run-dir " + expected + "\n");
  }
}
