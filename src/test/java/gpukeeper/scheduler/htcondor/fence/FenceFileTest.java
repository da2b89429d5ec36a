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
  @Provide
  Arbitrary<NavigableMap<String, NavigableSet<String>>> cards() {
    Arbitrary<String> id =
        Arbitraries.strings().withChars("af09:./-").ofMaxLength(40).map(rest -> "GPU-" + rest);
    Arbitrary<NavigableSet<String>> names = id.set().ofMaxSize(4).map(TreeSet::new);
    return Arbitraries.maps(id, names).ofMaxSize(5).map(TreeMap::new);
  }

  @Property(seed = "1")
  void theCardsAreReadBack(@ForAll("cards") NavigableMap<String, NavigableSet<String>> cards) {
    FenceFile file = new FenceFile(cards, binding("CUDA1"));
    assertThat(FenceFile.cardsIn(file.text(List.of("STARTD.START")))).isEqualTo(cards);
  }

  @Property(seed = "1")
  void anIdIsNeverMoreThanAWord(@ForAll @Chars({'"', '$', '(', '\n', '\\', ',', ' ', '#'}) char c) {
    assertThatThrownBy(() -> new FenceFile(new TreeMap<>(), binding("CUDA" + c + "1")))
        .isInstanceOf(EnforceException.class);
  }

  @Test
  void theStartdAgreesOnlyWithBothTheClauseAndTheOfflineList() {
    FenceFile file = new FenceFile(new TreeMap<>(Map.of("GPU-a", new TreeSet<>())), binding("C1"));
    String start = "Name = \"slot1\"\nStart = !f(\"gpukeeper-fence,C1\")\n";
    String offline = "OfflineGPUs = \"C0,C1\"\n";
    assertThat(slots(start + offline).disagreement(file)).isEmpty();
    assertThat(slots(start).disagreement(file)).contains("OfflineGPUs lacks C1");
    assertThat(slots(start + offline + "\nName = \"slot2\"\n").disagreement(file))
        .contains("START of \"slot2\" lacks the fence");
    assertThat(slots(start).disagreement(new FenceFile(new TreeMap<>(), null)))
        .contains("START of \"slot1\" has an old fence");
  }

  @Test
  void aStartdThatHasNotReadItsBindingDisagreesEvenIfItListsNoHeldCard() {
    NavigableMap<String, NavigableSet<String>> cards =
        new TreeMap<>(Map.of("GPU-a", new TreeSet<>()));
    Slots slots = slots("Start = !f(\"" + new FenceFile(cards, null).refused() + "\")");
    assertThat(slots.disagreement(new FenceFile(cards, new FenceFile.Binding(7, new TreeSet<>()))))
        .isPresent();
  }

  private static FenceFile.Binding binding(String id) {
    return new FenceFile.Binding(7, new TreeSet<>(List.of(id)));
  }

  private static Slots slots(String ads) {
    return new Slots(7, ClassAd.all(ads));
  }
}
