package gpukeeper.maintenance.bundle;

import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.TestResult;
import gpukeeper.health.verdict.Offenders;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that may leave the site. No record of the ledger or of the API is a part of it, so that a
 * field which is added there stays there. The names of the components are public.
 *
 * @param driver the one that runs now
 * @param health null if the card is no longer the node's
 * @param codes of its faults and fences now
 * @param memory by the names of the readings
 * @param pattern whether the failures went with the card or with its slot
 */
public record Bundle(
    int version,
    Instant time,
    String gpukeeper,
    boolean simulated,
    Gpu gpu,
    @Nullable String driver,
    @Nullable Health health,
    List<String> codes,
    Map<String, Count> memory,
    int failures,
    int losses,
    Offenders.@Nullable Pattern pattern,
    List<Fault> faults,
    List<Test> tests,
    List<Event> events) {
  static final int VERSION = 1;

  /** The card, and where it last sat. {@code lastDriver} is the last one that it answered. */
  public record Gpu(
      String id,
      @Nullable String name,
      @Nullable String serial,
      @Nullable String partNumber,
      @Nullable String vbios,
      @Nullable String lastDriver,
      @Nullable PciAddress address,
      List<PciAddress> pciPath,
      @Nullable String slot,
      @Nullable Integer moduleId,
      @Nullable String rackPosition) {}

  /** A figure, and when it was read. */
  public record Count(long value, Instant time) {}

  /** Of the card, or of the node that it was in. {@code withheld} counts kernel lines. */
  public record Fault(
      Instant time,
      String boot,
      boolean ofNode,
      String code,
      Health health,
      String meaning,
      @Nullable String evidence,
      @Nullable PciAddress address,
      @Nullable String slot,
      @Nullable String driver,
      List<String> kernelLines,
      int withheld,
      @Nullable Minute minuteBefore) {}

  /** The samples before a fault: their file in the archive, and the range of each reading. */
  public record Minute(String file, int samples, double seconds, Map<String, Range> ranges) {}

  /** In the reading's own unit. */
  public record Range(double lowest, double highest) {}

  /** {@code problem} is what the built-in test found. */
  public record Test(
      Instant time,
      TestResult.Outcome outcome,
      boolean builtIn,
      double seconds,
      @Nullable Long memoryBytes,
      Map<String, Double> speeds,
      @Nullable String problem) {}

  /** What was done about the card. {@code code} is that of a fault which was cleared. */
  public record Event(Instant time, String event, @Nullable String code) {}
}
