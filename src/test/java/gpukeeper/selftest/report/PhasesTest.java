package gpukeeper.selftest.report;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Nodes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PhasesTest {
  private static final Duration AMPLE = Duration.ofMinutes(1);

  @TempDir Path dir;

  @Test
  void aPhaseThatHangsOrBreaksCostsNoOtherAndKeepsWhatItFound() throws Exception {
    Files.writeString(dir.resolve(Output.CAPTURE), "of an earlier run");
    Phases phases = phases();
    phases.add(
        "Hangs",
        Duration.ZERO,
        (section, deadline) -> {
          new CountDownLatch(1).await();
          return "never";
        });
    phases.add(
        "Breaks",
        AMPLE,
        (section, deadline) -> {
          section.say("Half of it.");
          throw new LinkageError("no such class");
        });
    phases.add("Reads", AMPLE, (section, deadline) -> Files.readString(dir.resolve(Output.REPORT)));
    phases.run(Deadline.after(AMPLE));

    assertThat(phases.allWell()).isFalse();
    assertThat(phases.save())
        .contains(
            "FAILED   Hangs: It did not end in time.", "no such class", "== Breaks\nHalf of it.")
        .as("what the last phase found on the disk")
        .containsPattern("done +Reads: .*FAILED +Reads: The run was stopped before this was done");
    assertThat(dir.resolve(Output.CAPTURE)).doesNotExist();
  }

  @Test
  void noPhaseStartsAfterTheEnd() throws Exception {
    Phases phases = phases();
    phases.add("Late", AMPLE, (section, deadline) -> "ran");
    phases.run(Deadline.after(Duration.ZERO));
    assertThat(phases.save()).contains("FAILED   Late: The phases before it left no time.");
  }

  private Phases phases() throws IOException {
    return new Phases("Heading.", new Output(dir), news -> {});
  }

  @Property(seed = "1")
  void aDriversTextStaysInItsRow(@ForAll("oddText") String text) {
    Section section = new Section("T");
    section.table(List.of(List.of("Name", "Last"), List.of(text, "end")));
    List<String> lines = section.brief().lines().toList();
    assertThat(lines).hasSize(4).allMatch(line -> line.chars().noneMatch(Character::isISOControl));
    assertThat(lines.get(3).lastIndexOf("end")).isEqualTo(lines.get(2).indexOf("Last"));
  }

  @Provide
  Arbitrary<String> oddText() {
    return Nodes.oddText();
  }
}
