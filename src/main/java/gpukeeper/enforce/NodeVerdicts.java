package gpukeeper.enforce;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.inventory.Location;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.RuleFences;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a scheduler must agree with. It comes from an unprivileged daemon and goes into root's files
 * and commands, so every part is checked on the way.
 *
 * <p>What the brake withholds is only in {@code byRule}, so that no scheduler need know of it: such
 * a card is here one that works, and such a failure of the node is not among the causes.
 *
 * @param causes the findings of the node itself
 */
public record NodeVerdicts(String boot, List<Cause> causes, List<GpuVerdict> gpus, ByRule byRule) {
  /** The node's failures and the fenced cards that only rules ask to keep from work. */
  public record ByRule(List<Cause> causes, List<GpuVerdict> gpus, boolean withheld) {
    public boolean isEmpty() {
      return causes.isEmpty() && gpus.isEmpty();
    }
  }

  /** What a GPU's id, UUID or MIG UUID may look like. */
  public static final Pattern ID = Pattern.compile("[A-Za-z][A-Za-z0-9:./-]{0,95}");

  /** The node's faults that stop work which is under way on any card. */
  public static final Set<String> OF_EVERY_CARD = RuleFences.OF_EVERY_CARD;

  private static final Pattern WORD = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}");
  private static final Pattern DEVICE_FILE = Pattern.compile("/dev/nvidia\\d{1,4}");
  private static final int LONGEST_LIST = 1024;
  private static final int LONGEST_MEANING = 200;

  /** With nothing that the brake could withhold. */
  public NodeVerdicts(String boot, List<Cause> causes, List<GpuVerdict> gpus) {
    this(boot, causes, gpus, new ByRule(List.of(), List.of(), false));
  }

  /** Refuses a report that is not ready, or that no sound daemon would write. */
  public static NodeVerdicts of(Report report) {
    if (!report.ready()) {
      throw new EnforceException(
          "The node has not been read yet, so nothing was changed.",
          "See `gpukeeper status`, and run enforce again.");
    }
    // A card that the driver does not support is not listed and not fenced, and no job can get it.
    List<GpuVerdict> gpus =
        list("gpus", report.gpus()).stream()
            .map(NodeVerdicts::gpu)
            .filter(gpu -> gpu.ref().isListed() || !gpu.cleared())
            .toList();
    if (gpus.stream().map(GpuVerdict::id).distinct().count() < gpus.size()) {
      throw unsound("list of GPUs", "one id twice");
    }
    List<Cause> causes = causes(report.findings());
    Set<String> ruled =
        report.gpus().stream()
            .filter(GpuReport::ruleFence)
            .map(GpuReport::id)
            .collect(Collectors.toSet());
    ByRule byRule =
        new ByRule(
            causes.stream().filter(it -> it.isFailure() && RuleFences.isByRule(it.code())).toList(),
            gpus.stream().filter(gpu -> ruled.contains(gpu.id())).toList(),
            false);
    return new NodeVerdicts(text("boot", report.boot(), WORD), causes, gpus, byRule)
        .withholding(report.withholdsFences());
  }

  /** With the fences by rule withheld, or with them placed. */
  public NodeVerdicts withholding(boolean withheld) {
    if (withheld == byRule.withheld()) {
      return this;
    }
    Stream<Cause> others = causes.stream().filter(cause -> !byRule.causes().contains(cause));
    return new NodeVerdicts(
        boot,
        (withheld ? others : Stream.concat(byRule.causes().stream(), others)).toList(),
        gpus.stream()
            .map(
                gpu ->
                    byRule.gpus().stream()
                        .filter(fenced -> fenced.id().equals(gpu.id()))
                        .map(fenced -> withheld ? fenced.leftAtWork() : fenced)
                        .findFirst()
                        .orElse(gpu))
            .toList(),
        new ByRule(byRule.causes(), byRule.gpus(), withheld));
  }

  public Optional<GpuVerdict> gpu(String id) {
    return gpus.stream().filter(gpu -> gpu.id().equals(id)).findFirst();
  }

  /** Whether there is a verdict on the node and on every GPU. Only then may a drain end. */
  public boolean allKnown() {
    return !gpus.isEmpty()
        && causes.stream().allMatch(cause -> cause.health().works())
        && gpus.stream().allMatch(gpu -> gpu.fenced() || gpu.cleared());
  }

  /** The same fences, and no word that any GPU works, so that none which stands is lifted. */
  NodeVerdicts liftingNothing() {
    return new NodeVerdicts(
        boot,
        causes,
        gpus.stream()
            .map(
                gpu ->
                    gpu.cleared()
                        ? new GpuVerdict(gpu.ref(), Health.UNKNOWN, false, false, gpu.causes())
                        : gpu)
            .toList(),
        byRule);
  }

  /** The GPUs that must be kept from work. */
  public List<GpuVerdict> fenced() {
    return gpus.stream().filter(GpuVerdict::fenced).toList();
  }

  /** Why the whole node must be kept from work. */
  public Optional<String> failure() {
    return causes.stream().filter(Cause::isFailure).map(Cause::meaning).findFirst();
  }

  /** Whether a job that holds this GPU is past saving, and may be evicted. */
  public boolean ruinsJobsOn(GpuVerdict gpu) {
    return gpu.failed()
        || causes.stream().anyMatch(it -> it.isFailure() && OF_EVERY_CARD.contains(it.code()));
  }

  /** False for a GPU that is fenced, whose health is unknown, or that is not listed. */
  public boolean mayLift(String id) {
    return gpu(id).filter(GpuVerdict::cleared).isPresent();
  }

  /** A card that was known only by its place has its verdict under its UUID once it has told it. */
  public boolean hasItsUuidNow(String id) {
    return gpu(id).isEmpty()
        && gpus.stream()
            .filter(gpu -> gpu.fenced() || gpu.cleared())
            .map(GpuVerdict::ref)
            .anyMatch(
                gpu ->
                    gpu.uuid() != null
                        && (id.equals("PCI-" + gpu.address())
                            || id.equals("index-" + gpu.index())));
  }

  private static GpuVerdict gpu(GpuReport gpu) {
    Integer index = gpu.index();
    if (index != null && (index < 0 || index >= LONGEST_LIST)) {
      throw unsound("index", index.toString());
    }
    return new GpuVerdict(
        new GpuRef(
            text("id", gpu.id(), ID),
            index,
            address(gpu.pciBusId()),
            minor(present("location", gpu.location())),
            list("mig_instances", gpu.migInstances()).stream()
                .map(mig -> text("MIG uuid", mig.uuid(), ID))
                .toList()),
        present("health", gpu.health()),
        gpu.fenced() || gpu.ruleFence(),
        gpu.quarantined(),
        causes(gpu.findings()));
  }

  private static @Nullable PciAddress address(@Nullable String text) {
    return text == null
        ? null
        : PciAddress.parse(text).orElseThrow(() -> unsound("pci_bus_id", text));
  }

  private static @Nullable Integer minor(Location location) {
    String file = location.deviceFile();
    return file == null
        ? null
        : Integer.valueOf(text("device_file", file, DEVICE_FILE).replaceAll("\\D", ""));
  }

  private static List<Cause> causes(List<Finding> findings) {
    return list("findings", findings).stream()
        .map(
            finding ->
                new Cause(
                    text("code", finding.code(), WORD),
                    present("health", finding.health()),
                    present("remedy", finding.remedy()),
                    Text.oneLine(present("meaning", finding.meaning()), LONGEST_MEANING)))
        .toList();
  }

  private static <T> List<T> list(String field, @Nullable List<T> value) {
    List<T> items = present(field, value);
    if (items.size() > LONGEST_LIST) {
      throw unsound(field, items.size() + " entries");
    }
    items.forEach(item -> present(field, item));
    return items;
  }

  private static String text(String field, @Nullable String value, Pattern shape) {
    String text = present(field, value);
    if (!shape.matcher(text).matches()) {
      throw unsound(field, text);
    }
    return text;
  }

  private static <T> T present(String field, @Nullable T value) {
    if (value == null) {
      throw unsound(field, "nothing");
    }
    return value;
  }

  private static EnforceException unsound(String field, String value) {
    return new EnforceException(
        "The verdicts hold an impossible %s (%s), so nothing was changed."
            .formatted(field, Text.oneLine(value, 100)),
        "Restart the daemon, and check who can write its run and state folders.");
  }
}
