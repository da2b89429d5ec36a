package gpukeeper.scheduler.htcondor.fence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.htcondor.ClassAd;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;

class FenceFileTest {
  private static final String SLOT = "Name = \"slot1\"\nAssignedGPUs = \"C1\"\n";
  private static final String CLAUSE = clause("gpukeeper-fence,C1");
  private static final FenceFile C1_HELD =
      new FenceFile(new TreeMap<>(Map.of("GPU-a", new TreeSet<>())), false, binding("C1"));

  @Provide
  Arbitrary<NavigableMap<String, NavigableSet<String>>> cards() {
    Arbitrary<String> id =
        Arbitraries.strings().withChars("af09:./-").ofMaxLength(40).map(rest -> "GPU-" + rest);
    Arbitrary<NavigableSet<String>> names = id.set().ofMaxSize(4).map(TreeSet::new);
    return Arbitraries.maps(id, names).ofMaxSize(5).map(TreeMap::new);
  }

  @Property(seed = "1")
  void theCardsAndTheNodeAreReadBack(
      @ForAll("cards") NavigableMap<String, NavigableSet<String>> cards, @ForAll boolean shut) {
    String text = new FenceFile(cards, shut, binding("CUDA1")).text(List.of("STARTD.START"));
    assertThat(FenceFile.cardsIn(text)).isEqualTo(cards);
    assertThat(FenceFile.isShut(text)).isEqualTo(shut);
  }

  @Property(seed = "1")
  void anIdIsNeverMoreThanAWord(@ForAll @Chars({'"', '$', '(', '\n', '\\', ',', ' ', '#'}) char c) {
    assertThatThrownBy(() -> new FenceFile(new TreeMap<>(), false, binding("CUDA" + c + "1")))
        .isInstanceOf(EnforceException.class);
  }

  @Test
  void theStartdAgreesOnlyWithBothTheClauseAndTheOfflineList() {
    String start = SLOT + "Start = " + CLAUSE + "\n";
    String offline = "OfflineGPUs = \"C0,C1\"\n";
    assertThat(slots(start + offline).disagreement(C1_HELD)).isEmpty();
    assertThat(slots(start).disagreement(C1_HELD)).contains("OfflineGPUs lacks C1");
    assertThat(slots(SLOT + offline).disagreement(C1_HELD))
        .contains("START of slot1 lacks the fence");
    assertThat(slots(start).disagreement(new FenceFile(new TreeMap<>(), false, null)))
        .contains("slot1 has an old fence");
  }

  @Test
  void aStartdThatHasNotReadItsBindingDisagreesEvenIfItListsNoHeldCard() {
    String unbound = new FenceFile(C1_HELD.cards(), false, null).refused();
    FenceFile.Binding none = new FenceFile.Binding(7, new TreeSet<>(), "");
    assertThat(
            slots(SLOT + "Start = " + clause(unbound))
                .disagreement(new FenceFile(C1_HELD.cards(), false, none)))
        .isPresent();
  }

  @Test
  void aSlotIsOpenUnlessSomethingInItsRequirementsRefusesTheGpu() {
    String draining = SLOT + "OfflineGPUs = \"C1\"\nStart = true\nWithinResourceLimits = " + CLAUSE;
    assertThat(slots(draining + "\nRequirements = START").open(C1_HELD)).hasSize(1);
    for (String closed :
        List.of(
            "Requirements = START && (WithinResourceLimits)",
            "Requirements = false",
            "PartitionableSlot = true",
            "AssignedGPUs = \"C0\"")) {
      assertThat(slots(draining + "\n" + closed).open(C1_HELD)).as(closed).isEmpty();
    }
    assertThat(slots("TotalSlotGPUs = 2").open(new FenceFile(new TreeMap<>(), true, null)))
        .hasSize(1);
  }

  @Property(seed = "1")
  void theSlotsLimitsAreCopiedWithoutTheFenceAndNeverAsAMacro(
      @ForAll @Chars({'a', '(', ')', '&', '"', '$', '\\'}) String rest) {
    String own = "x" + rest;
    String fenced = "(%s) && (PartitionableSlot =?= true || " + CLAUSE + ")";
    String twice = fenced.formatted(fenced.formatted(own));
    assertThat(slots("WithinResourceLimits = " + twice).limits())
        .isEqualTo(rest.contains("$") || rest.contains("\\") ? "" : own);
  }

  @Test
  void limitsThatNeedNotSuitEverySlotAreNotCopied() {
    assertThat(slots("WithinResourceLimits = a\n\nWithinResourceLimits = b").limits()).isEmpty();
    assertThat(slots("WithinResourceLimits = MY.ConsumptionCpus > 0").limits()).isEmpty();
  }

  private static FenceFile.Binding binding(String id) {
    return new FenceFile.Binding(7, new TreeSet<>(List.of(id)), "MY.Cpus > 0");
  }

  /** As a startd prints it. */
  static String clause(String refused) {
    return "(PartitionableSlot =?= true ||  !isString(AssignedGPUs) || ( !stringListsIntersect(AssignedGPUs,\"%s\")))"
        .formatted(refused);
  }

  private static Slots slots(String ads) {
    return new Slots(7, ClassAd.all(ads));
  }
}
