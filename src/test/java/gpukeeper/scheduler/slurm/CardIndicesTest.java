package gpukeeper.scheduler.slurm;

import static gpukeeper.scheduler.slurm.Cards.card;
import static gpukeeper.scheduler.slurm.Cards.conf;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.GpuVerdict;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CardIndicesTest {
  private final List<GpuVerdict> four = Cards.healthy(4);

  @Test
  void theMinorDecidesAndNotTheIndex() {
    List<GpuVerdict> gpus = List.of(card(0, 0, 1), card(1, 1, 0, "lost"));
    assertThat(CardIndices.of(conf(List.of(0, 1)), false, gpus).of(gpus.get(1))).containsExactly(0);
  }

  @Test
  void aCommentedOutCardIsStillInReachUnlessItComesLast() {
    CardIndices cards = CardIndices.of(conf(List.of(0, 2)), true, four);
    assertThat(cards.doubtAbout(four.get(1))).contains(CardIndices.LEFT_OUT);
    assertThat(cards.inReach(four.get(3))).isFalse();
  }

  @Test
  void anotherNameProtectsOnlyWhereDevicesAreDenied() {
    GresConf renamed = conf(List.of(0, 2, 3), 1);
    assertThat(CardIndices.of(renamed, true, four).inReach(four.get(1))).isFalse();
    assertThat(CardIndices.of(renamed, false, four).doubtAbout(four.get(1)))
        .contains(CardIndices.NOT_DENIED);
  }

  @Test
  void whenAMissingCardShiftsTheMinorsTheFileWithoutACardIsHeld() {
    List<GpuVerdict> gpus = List.of(card(0), card(2, 1, 1), card(1, null, 1, "missing"));
    CardIndices cards = CardIndices.of(conf(List.of(0, 1, 2)), false, gpus);
    assertThat(cards.of(gpus.get(2))).containsExactly(2);
    assertThat(cards.of(gpus.get(1))).containsExactly(1);
  }

  @Test
  void aCardThatWorksAndCannotBePlacedLeavesADoubt() {
    List<GpuVerdict> gpus = List.of(card(0, 0, null), card(1, 1, null, "lost"));
    assertThat(CardIndices.of(conf(List.of(0, 1)), false, gpus).doubtAbout(gpus.get(1)))
        .isPresent();
  }

  @Test
  void unreadableFilesPutEveryCardInDoubt(@TempDir Path dir) {
    assertThat(
            CardIndices.read(
                    dir.resolve("slurm.conf"), "node1", four, new Detection(Map.of(), () -> false))
                .doubts()
                .values())
        .hasSize(4)
        .allMatch(doubt -> doubt.contains("no such file"));
  }
}
