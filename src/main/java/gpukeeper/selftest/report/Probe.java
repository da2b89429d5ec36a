package gpukeeper.selftest.report;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.Tier;
import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.child.NvmlChild;
import gpukeeper.selftest.report.child.SensorWatch;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * NVML, through a child that is started again when it hangs or crashes. The call that did it is
 * left out on that card from then on, so that one bad call does not cost the other readings.
 */
final class Probe implements AutoCloseable {
  /** A card is given up when one more call than this has hung or crashed. */
  private static final int MOST_AVOIDED = 2;

  private static final String OPENS_A_CARD = "nvmlDeviceGetHandleBy";

  /** Without persistence mode the driver starts every card first. */
  private static final int OPEN_PATIENCES = 3;

  private final Children children;
  private final Duration patience;
  private final boolean asNobody;

  /** The cards that still answer, each with the calls to avoid. */
  private final Map<Integer, List<String>> cards;

  private @Nullable Child child;

  Probe(Children children, Duration patience) {
    this(children, patience, false, Map.of());
  }

  private Probe(
      Children children, Duration patience, boolean asNobody, Map<Integer, List<String>> cards) {
    this.children = children;
    this.patience = patience;
    this.asNobody = asNobody;
    this.cards = new TreeMap<>(cards);
  }

  /** With a process of its own, which has made no call yet. */
  Probe another(boolean nobody) {
    return new Probe(children, patience, nobody, cards);
  }

  /** Finds the cards. Must come first. */
  NvmlChild.Driver findCards(Deadline deadline) throws IOException, InterruptedException {
    NvmlChild.Driver driver = open(deadline);
    for (int index = 0; index < driver.gpus(); index++) {
      cards.put(index, List.of());
    }
    return driver;
  }

  private NvmlChild.Driver open(Deadline deadline) throws IOException, InterruptedException {
    Child fresh = children.java(asNobody ? "reader as nobody" : "reader", NvmlChild.class);
    NvmlChild.Driver driver =
        fresh.ask(
            "open - " + asNobody,
            NvmlChild.Driver.class,
            patience.multipliedBy(OPEN_PATIENCES),
            deadline);
    child = fresh;
    return driver;
  }

  private Child child(Deadline deadline) throws IOException, InterruptedException {
    if (child == null) {
      open(deadline);
    }
    return Objects.requireNonNull(child);
  }

  void requireCards() {
    if (cards.isEmpty()) {
      throw NotDone.skipped("No GPU answers.");
    }
  }

  /** Every tier of every card that answers. */
  List<GpuView> readAll(Section section, Deadline deadline)
      throws IOException, InterruptedException {
    return readAll(List.of(), section, deadline);
  }

  List<GpuView> readAll(List<Extra> extras, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    String words =
        extras.stream()
            .map(extra -> " " + extra.kind() + ":" + extra.number())
            .collect(Collectors.joining());
    return askAll("read", words, section, deadline);
  }

  void tryOtherCalls(Section section, Deadline deadline) throws IOException, InterruptedException {
    askAll("others", "", section, deadline);
  }

  private List<GpuView> askAll(String verb, String words, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    List<GpuView> views = new ArrayList<>();
    for (int index : List.copyOf(cards.keySet())) {
      askCard(verb, index, words, section, deadline).ifPresent(views::add);
    }
    return views;
  }

  /** The fast readings and the processes. */
  Optional<GpuView> glance(int index, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    return askCard("glance", index, "", section, deadline);
  }

  private Optional<GpuView> askCard(
      String verb, int index, String words, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    while (cards.containsKey(index)) {
      Child reader = child(deadline);
      try {
        return Optional.of(ask(request(verb, index) + words, GpuView.class, patience, deadline));
      } catch (NotDone e) {
        if (deadline.passed()) {
          throw e;
        }
        List<String> avoided = new ArrayList<>(cards.getOrDefault(index, List.of()));
        boolean givenUp =
            reader.lastCall().isEmpty()
                || reader.lastCall().startsWith(OPENS_A_CARD)
                || avoided.size() == MOST_AVOIDED;
        avoided.add(reader.lastCall());
        cards.compute(index, (same, earlier) -> givenUp ? null : List.copyOf(avoided));
        String what = givenUp ? "card" : "call";
        section.warn(
            "GPU " + index + ": " + e.why() + " The " + what + " is left out from here on.");
      }
    }
    return Optional.empty();
  }

  SensorWatch.Result watch(int index, Tier tier, Duration length, boolean gently, Deadline deadline)
      throws IOException, InterruptedException {
    String request = request("watch", index) + " " + tier + " " + length + " " + gently;
    return ask(request, SensorWatch.Result.class, length.plus(patience), deadline);
  }

  /** Since the process started. */
  NvmlChild.Calls calls(Deadline deadline) throws IOException, InterruptedException {
    return ask("calls -", NvmlChild.Calls.class, patience, deadline);
  }

  private String request(String verb, int index) {
    return verb + " " + String.join(";", cards.getOrDefault(index, List.of())) + " " + index;
  }

  private <T> T ask(String request, Class<T> reply, Duration wait, Deadline deadline)
      throws IOException, InterruptedException {
    Child reader = child(deadline);
    // Only a process that has answered is asked again.
    child = null;
    T answer = reader.ask(request, reply, wait, deadline);
    child = reader;
    return answer;
  }

  /** The next question starts a new process. */
  @Override
  public void close() {
    if (child != null) {
      child.close();
      child = null;
    }
  }
}
