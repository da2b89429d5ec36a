package gpukeeper.scheduler.slurm;

import gpukeeper.gpu.GpuRef;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Which card each of Slurm's GPU indices is: the {@code IDX} of {@code scontrol}, and {@code
 * SLURM_JOB_GPUS}. It follows slurmd's own steps from the configuration. {@code slurmd -G} would
 * not do: it needs root, enters the driver, and counts the cards of now, not those of its start.
 */
public final class GresMap {
  private static final Pattern DEVICE = Pattern.compile(".*/nvidia(\\d{1,4})");

  /** One of Slurm's indices. Its card is null if its file is no known card's. */
  private record Place(@Nullable GpuRef card) {}

  private final List<Place> places;
  private final @Nullable String doubt;

  private GresMap(List<Place> places, @Nullable String doubt) {
    this.places = places;
    this.doubt = doubt;
  }

  /** {@code cards} are all of the node's, the missing ones too. */
  public static GresMap of(GresConf conf, List<GpuRef> cards) {
    List<String> files = conf.gpuFiles();
    List<Place> listed = files.stream().map(file -> new Place(cardOf(file, cards))).toList();
    if (conf.autoDetect().isEmpty()) {
      return files.isEmpty()
          ? unknown("gres.conf has neither File= nor AutoDetect= for this node's GPUs")
          : checked(listed, cards);
    }
    if (!files.isEmpty() && files.size() >= conf.count()) {
      return detected(conf, listed.stream().map(Place::card).toList(), cards);
    }
    List<GpuRef> present = cards.stream().filter(GpuRef::isListed).toList();
    for (List<GpuRef> candidates : List.of(cards, present)) {
      List<GpuRef> units = units(candidates);
      if (units.size() == conf.count() || (conf.count() == 0 && cards.size() == present.size())) {
        return detected(conf, units, cards);
      }
    }
    boolean typed = conf.counts().size() > 1 || units(cards).size() != cards.size();
    if (!typed && files.isEmpty() && present.equals(cards) && conf.count() < cards.size()) {
      // Slurm fills its count from the lowest device files.
      return detected(conf, cards.stream().sorted(byMinor()).limit(conf.count()).toList(), cards);
    }
    return unknown(
        "slurm.conf gives the node %d GPUs, but it has %d and should have %d, so it is not known which of them AutoDetect took. Correct Gres=, or list the cards with File= in gres.conf"
            .formatted(conf.count(), units(present).size(), units(cards).size()));
  }

  /** With MIG, Slurm counts each instance as a GPU. */
  private static List<GpuRef> units(List<GpuRef> cards) {
    return cards.stream()
        .flatMap(card -> Collections.nCopies(Math.max(1, card.migUuids().size()), card).stream())
        .toList();
  }

  /** Through NVML the order is NVML's, which is that of the bus. Otherwise it is the files'. */
  private static GresMap detected(
      GresConf conf, List<? extends @Nullable GpuRef> taken, List<GpuRef> cards) {
    boolean byBus = !conf.autoDetect().equals("nvidia");
    List<GpuRef> known = new ArrayList<>();
    for (GpuRef card : taken) {
      if (card == null || (byBus ? card.address() : card.minor()) == null) {
        return unknown("one of Slurm's GPUs has never answered, so AutoDetect's order is unknown");
      }
      known.add(card);
    }
    known.sort(
        byBus ? Comparator.comparing(card -> Objects.requireNonNull(card.address())) : byMinor());
    if (conf.autoDetect().equals("full")
        && !known.equals(known.stream().sorted(byMinor()).toList())) {
      return unknown(
          "nothing shows whether AutoDetect=full numbered the cards by bus or by minor. Set"
              + " AutoDetect to nvml or nvidia");
    }
    return checked(known.stream().map(Place::new).toList(), cards);
  }

  private static Comparator<GpuRef> byMinor() {
    return Comparator.comparing(GpuRef::minor, Comparator.nullsLast(Comparator.naturalOrder()));
  }

  private static GresMap checked(List<Place> places, List<GpuRef> cards) {
    boolean gap = places.stream().anyMatch(place -> place.card() == null);
    boolean spare = cards.stream().anyMatch(card -> !places.contains(new Place(card)));
    return new GresMap(
        places,
        gap && spare
            ? "a device file in gres.conf cannot be matched to a card by its minor"
            : null);
  }

  private static GresMap unknown(String why) {
    return new GresMap(List.of(), why);
  }

  /** A boot without a card gives its minor to another, so a card that is present comes first. */
  private static @Nullable GpuRef cardOf(String file, List<GpuRef> cards) {
    Matcher device = DEVICE.matcher(withoutLinks(file));
    if (!device.matches()) {
      return null;
    }
    Integer minor = Integer.valueOf(device.group(1));
    return cards.stream()
        .filter(card -> minor.equals(card.minor()))
        .max(Comparator.comparing(GpuRef::isListed))
        .orElse(null);
  }

  private static String withoutLinks(String file) {
    try {
      return Path.of(file).toRealPath().toString();
    } catch (IOException | InvalidPathException absent) {
      return file;
    }
  }

  /** How many indices Slurm has on this node. */
  public int size() {
    return places.size();
  }

  /** The indices whose device file is no known card's. */
  public List<Integer> vacant() {
    return IntStream.range(0, size()).filter(index -> cardAt(index).isEmpty()).boxed().toList();
  }

  /** The id of the card at one of Slurm's indices. */
  public Optional<String> cardAt(int index) {
    return index < 0 || index >= places.size()
        ? Optional.empty()
        : Optional.ofNullable(places.get(index).card()).map(GpuRef::id);
  }

  /**
   * Slurm's indices of a card: several with MIG. None means that Slurm does not hand it out, unless
   * there is a {@link #doubt}.
   */
  public List<Integer> indicesOf(String id) {
    return IntStream.range(0, size())
        .filter(index -> cardAt(index).filter(id::equals).isPresent())
        .boxed()
        .toList();
  }

  /** Why a card without an index may yet be one of Slurm's. The indices that are given hold. */
  public Optional<String> doubt() {
    return Optional.ofNullable(doubt);
  }
}
