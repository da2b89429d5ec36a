package gpukeeper.jobs;

import gpukeeper.testing.SimulatedClock;
import gpukeeper.util.Clock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Puts finished jobs into a state folder through the daemon's own code. */
public final class StoredJobs {
  public static final int FIRST_ID = 1_000_000;

  private static final Duration KEEP = Duration.ofDays(400);
  private static final List<String> CARDS =
      IntStream.range(0, 8)
          .mapToObj(card -> "GPU-" + UUID.nameUUIDFromBytes(new byte[] {(byte) card}))
          .toList();

  private StoredJobs() {}

  public static void append(Path folder, List<JobUsage> jobs) throws IOException {
    Map<RunId, String> lines = new LinkedHashMap<>();
    jobs.forEach(job -> lines.put(RunId.of(job), JobLine.of(job)));
    new JobLog(folder, new Disk()).append(lines);
  }

  /** Rotates the log if it is full. */
  public static void tidy(Path folder) throws IOException {
    JobArchive archive = new JobArchive(folder, new Disk(), Clock.SYSTEM, KEEP);
    archive.deleteOld();
    archive.rotateIfDue();
  }

  /** The log becomes the older log, which goes to the archive. */
  static void rotate(Path folder) throws IOException {
    rotate(folder, new Disk());
  }

  static void rotate(Path folder, Disk disk) throws IOException {
    SimulatedClock clock = new SimulatedClock();
    JobArchive archive = new JobArchive(folder, disk, clock, KEEP);
    clock.advance(KEEP.dividedBy(10));
    archive.deleteOld();
    archive.rotateIfDue();
  }

  static List<JobUsage> find(Path folder, JobQuery query, List<String> warnings) {
    List<JobUsage> found = new ArrayList<>();
    new JobFiles(folder).visit(query, warnings::add, found::add);
    return found;
  }

  static void copyFixture(String name, Path folder) throws IOException {
    Path fixture = Path.of("src/test/resources", name);
    try (Stream<Path> files = Files.walk(fixture)) {
      for (Path file : files.skip(1).toList()) {
        Files.copy(file, folder.resolve(fixture.relativize(file)));
      }
    }
  }

  /** Jobs {@code from} to before {@code to} of a node that runs a thousand a day. */
  public static List<JobUsage> ofBusyNode(int from, int to) {
    return IntStream.range(from, to).mapToObj(job -> ofBusyNode(job, List.of())).toList();
  }

  /** Its figures are random, so that it compresses no better than a real one. */
  public static JobUsage ofBusyNode(int number, List<JobFault> faults) {
    Random random = new Random(number * 0x9E3779B97F4A7C15L);
    int count = List.of(1, 1, 1, 1, 1, 1, 2, 2, 4, 8).get(random.nextInt(10));
    int first = random.nextInt(9 - count);
    double seconds = random.nextInt(1_000, 600_000) / 1000.0;
    List<JobUsage.OfGpu> each =
        CARDS.subList(first, first + count).stream()
            .map(
                card ->
                    new JobUsage.OfGpu(
                        card,
                        random.nextInt(1000) / 1000.0,
                        random.nextLong(1 << 20) << 16,
                        85_520_809_984L,
                        Math.rint(seconds * random.nextInt(70_000, 700_000)) / 1000))
            .toList();
    double joules =
        Math.rint(1000 * each.stream().mapToDouble(JobUsage.OfGpu::energyJoules).sum()) / 1000;
    Instant start =
        Instant.parse("2026-01-01T00:00:00Z")
            .plusMillis(number * 86_400L)
            .plusNanos(random.nextInt(1_000_000_000));
    String id = String.valueOf(FIRST_ID + number);
    int owner = random.nextInt(200);
    return new JobUsage(
        "slurm",
        "slurm/" + id + "-" + start.toEpochMilli(),
        id,
        "user" + owner,
        "",
        CARDS.subList(first, first + count),
        start,
        start.plusNanos((long) (seconds * 1e9) + random.nextInt(1_000_000)),
        seconds,
        1,
        true,
        random.nextInt(1000 * count) / 1000.0,
        each.get(0).memoryPeakBytes(),
        joules,
        Math.rint(1000 * joules / seconds) / 1000,
        random.nextInt(700_000 * count) / 1000.0,
        false,
        List.of(),
        faults,
        "gpu017.example.org",
        "group" + owner % 30,
        "gpu",
        "cluster#" + id,
        (double) count,
        random.nextInt(1000 * count) / 1000.0,
        random.nextInt(10_000) / 1000.0,
        each);
  }
}
