package gpukeeper.node;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.Scenario;
import gpukeeper.host.HostMark;
import gpukeeper.host.SystemFiles;
import gpukeeper.testing.FakeHost;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostCheckTest {
  /** Its mark has {@code a} in every part that an unprivileged daemon reads. */
  private static final Path MARKED = Path.of("src/test/resources/formats/state-1");

  private final Scenario before = new Scenario(4).seconds(1);
  private final LedgerState state = Scenario.remember(before.ledger);

  @TempDir Path dir;

  private static List<String> part(String kind, String value) {
    return value.equals("-") ? List.of() : List.of(kind + "-" + value);
  }

  private static HostMark mark(String id, String name, String mac) {
    return new HostMark(part("id", id), part("name", name), List.of(), part("mac", mac));
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    // Is it marked; our machine id, name and adapter; known and new cards; any on the bus.
    "an image,                              true,  b, b, b, 0, 4, true,  true",
    "an image that clones the machine id,   true,  a, a, b, 0, 1, true,  true",
    "an image in a container,               true,  -, b, -, 0, 4, true,  true",
    "an image on a node without GPUs,       true,  a, b, b, 0, 0, false, true",
    "an image whose driver is not up yet,   true,  b, b, b, 0, 0, true,  false",
    "an unmarked image,                     false, a, a, a, 0, 4, true,  true",
    "an unmarked ledger,                    false, b, b, b, 1, 3, true,  false",
    "an unmarked ledger and one new card,   false, b, b, b, 0, 1, true,  false",
    "an unmarked ledger and no card,        false, b, b, b, 0, 0, false, false",
    "the cards and disk in a new chassis,   true,  b, b, b, 4, 0, true,  false",
    "every card swapped and a new name,     true,  a, b, a, 0, 4, true,  false",
    "every card gone,                       true,  a, a, a, 0, 0, false, false",
    "every card gone after a new board,     true,  a, a, b, 0, 0, false, false",
    "every card gone in a new container,    true,  b, b, -, 0, 0, false, false",
    "one card swapped in a new container,   true,  -, b, -, 0, 1, true,  false",
  })
  void whoseLedgerItIs(
      String unusedTitle,
      boolean marked,
      String id,
      String name,
      String mac,
      int known,
      int strange,
      boolean onBus,
      boolean anothers) {
    Set<String> told = new HashSet<>();
    IntStream.range(0, known).forEach(place -> told.add(before.gpu(place).id));
    IntStream.range(0, strange).forEach(place -> told.add("GPU-new-" + place));
    HostCheck check = new HostCheck(marked ? MARKED : dir, "later", mark(id, name, mac));
    assertThat(check.isAnotherHosts(state, told, onBus)).isEqualTo(anothers);
  }

  @Test
  void otherCardsWithinABootAreOnlyAnotherViewOfTheHost() {
    HostCheck check = new HostCheck(dir, before.ledger.get(0).boot(), HostMark.NONE);
    assertThat(check.isAnotherHosts(state, Set.of("GPU-x", "GPU-y"), true)).isFalse();
  }

  @Test
  void aForgottenCardThatIsBackShowsTheLedgerToBeOurs() {
    String id = before.gpu(0).id;
    state.apply(about(LedgerRecord.Type.FORGET, id, state.cards().get(id)));
    HostCheck check = new HostCheck(dir, "later", HostMark.NONE);
    assertThat(check.isAnotherHosts(state, Set.of(id, "GPU-new"), true)).isFalse();
  }

  @ParameterizedTest(name = "{0} of four were swapped")
  @CsvSource({"0, false", "1, false", "2, true"})
  void cardsThatHungAllThroughTheLastBootAreNoStrangers(int swapped, boolean anothers) {
    LedgerState hung = new LedgerState();
    for (CardFacts facts : state.cards().values()) {
      int place = hung.cards().size();
      Card card =
          Card.unlisted(place < swapped ? "GPU-old-" + place : null, facts.identity().address());
      hung.apply(about(LedgerRecord.Type.SEEN, card.id(), card.facts()));
    }
    assertThat(hung.cards()).hasSize(4);
    HostCheck check = new HostCheck(dir, "later", mark("a", "a", "a"));
    assertThat(check.isAnotherHosts(hung, state.cards().keySet(), true)).isEqualTo(anothers);
  }

  private static LedgerRecord about(LedgerRecord.Type type, String card, CardFacts facts) {
    LedgerRecord.Stamp then = new LedgerRecord.Stamp(Instant.EPOCH, "earlier");
    return LedgerRecord.about(then, type, card, facts, null, "", null);
  }

  @Test
  void theMarkWaitsForACardToAnswer() throws IOException {
    HostCheck check = new HostCheck(dir, "later", mark("a", "a", "a"));
    check.isAnotherHosts(state, Set.of(), true);
    check.save();
    assertThat(dir).isEmptyDirectory();
    check.isAnotherHosts(state, Set.of(before.gpu(0).id), true);
    check.save();
    assertThat(dir.resolve(HostCheck.FILE)).hasSameTextualContentAs(MARKED.resolve(HostCheck.FILE));
  }

  @Test
  void onlyABuiltInAdaptersFactoryAddressMarksAHost() throws IOException {
    FakeHost host = new FakeHost(dir);
    for (String adapter : List.of("eth0", "usb0", "bonded0", "veth0")) {
      String folder = "sys/class/net/" + adapter;
      host.write(folder + "/address", adapter + "\n");
      host.write(folder + "/addr_assign_type", adapter.equals("bonded0") ? "3\n" : "0\n");
      if (!adapter.equals("veth0")) {
        Files.createDirectory(host.root().resolve(folder + "/device"));
      }
    }
    assertThat(new SystemFiles(host.root()).hostMark().adapters()).containsExactly("eth0");
  }
}
