package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.FILE;
import static gpukeeper.system.htcondor.FencedPool.LAST_FILE;
import static gpukeeper.system.htcondor.FencedPool.PATIENCE;
import static gpukeeper.system.htcondor.FencedPool.id;
import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.htcondor.EnforceUnits.Pass;
import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.Folders;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Seeded faults, each with something else going wrong, under a queue that never runs dry. The times
 * are always printed. They are held to their limits only with {@code -Dtimed}, on a quiet machine.
 */
@Isolated("Its busy queue would starve the other tests")
class CondorCampaignIT {
  private enum Fault {
    LOST,
    XID,
    QUARANTINED,
    ALL_HUNG,
    MISMATCH,
    SWITCH;

    boolean isTheNodes() {
      return this == ALL_HUNG || this == MISMATCH || this == SWITCH;
    }
  }

  private enum Trouble {
    START_REPLACED,
    DRAIN_WITH_START,
    TYPO,
    STARTD_RESTARTED,
    FILE_PURGED,
    LEDGER_UNREADABLE,
    STATE_DELETED
  }

  private record Start(long time, String gpu) {}

  private static final long FENCED_WITHIN_MILLIS = 5_000;
  private static final long BACK_WITHIN_MILLIS = 60_000;

  /** Several jobs' lengths and negotiation cycles, in which a job would find any open GPU. */
  private static final long WATCH_MILLIS = 8_000;

  private static final List<String> GPUS = IntStream.range(0, 4).mapToObj(FencedPool::id).toList();

  /**
   * In a drain of 25.14, the default delay leaves a claim idle for 20 s or for good, and a delay of
   * 0 ends each new claim before its job starts.
   */
  private static final String SITE =
      "MAXJOBRETIREMENTTIME = 3600\nMAX_DRAINING_ACTIVATION_DELAY = 2\n";

  private static final String QUEUE =
      """
      executable = /bin/sh
      arguments = "-c 'echo `date +%%s%%3N` $_CONDOR_AssignedGPUs >>%s; sleep 2'"
      should_transfer_files = no
      request_gpus = 1
      max_idle = 20
      queue 10000
      """;

  /** Keeps a drain from coming to its end. */
  private static final String LONG_JOB =
      "executable = /bin/sleep\narguments = 3600\nrequirements = SlotID == 1\nqueue";

  @TempDir Path dir;
  private FencedPool node;
  private EnforceUnits units;
  private String settings;

  @ParameterizedTest
  @EnumSource
  void aShortRun(DebianRoot root) throws IOException {
    run(root, root == DebianRoot.TRIXIE ? 1 : 2, 3);
  }

  @Tag("long")
  @ParameterizedTest
  @MethodSource("seeds")
  void everyFaultAndTrouble(DebianRoot root, int seed) throws IOException {
    run(root, seed, Trouble.values().length);
  }

  static Stream<Arguments> seeds() {
    return Stream.of(System.getProperty("seeds", "3,4,5").split(",", -1))
        .map(Integer::valueOf)
        .flatMap(seed -> Stream.of(DebianRoot.values()).map(root -> Arguments.of(root, seed)));
  }

  private void run(DebianRoot root, int seed, int episodes) throws IOException {
    Random random = new Random(seed);
    List<Fault> faults = shuffled(Fault.values(), random);
    List<Trouble> troubles = shuffled(Trouble.values(), random);
    // Where 23.9 cannot fence a static slot, the pass fails. CondorFenceIT shows that.
    String slots = root == DebianRoot.FORKY ? FencedPool.MIXED_SLOTS : "";
    settings = "enforce: {scheduler: htcondor, evict: " + (seed % 2 == 0) + "}\n";
    SafeFiles.replace(startsFile(), "");
    assertThat(startsFile().toFile().setWritable(true, false)).isTrue();
    try (FencedPool pool = new FencedPool(root, dir, FencedPool.cards(dir, 4), SITE + slots)) {
      node = pool;
      node.daemon.config("health: {unknown-after: 8s, failed-after: 12s}").start();
      node.settings(settings);
      node.setUp();
      node.pool.submit(LONG_JOB);
      node.pool.submit(QUEUE.formatted(startsFile()));
      try (EnforceUnits running = new EnforceUnits(node)) {
        units = running;
        awaitUse(GPUS, 0);
        for (int i = 0; i < episodes; i++) {
          Fault fault = faults.get(i % faults.size());
          String figures = episode(fault, troubles.get(i), random.nextInt(GPUS.size()));
          System.out.printf(
              "campaign %s seed %d, %s with %s: %s%n", root, seed, fault, troubles.get(i), figures);
        }
      }
      assertThat(units.passes).allSatisfy(pass -> assertThat(pass.offered()).isEmpty());
      System.out.printf(
          "campaign %s seed %d: %d jobs, %d passes, %d of them with exit 0%n",
          root,
          seed,
          starts().size(),
          units.passes.size(),
          units.passes.stream().filter(pass -> pass.outcome().status() == 0).count());
    }
  }

  private String episode(Fault fault, Trouble trouble, int place) throws IOException {
    List<String> bad = fault.isTheNodes() ? GPUS : List.of(id(place));
    List<String> sound = GPUS.stream().filter(gpu -> !bad.contains(gpu)).toList();
    before(trouble);
    inject(fault, place);
    long verdict = node.fences().toFile().lastModified();
    Pass pass =
        units.firstEndingAfter(verdict, fault.isTheNodes() ? "no GPU job" : "as " + id(place));
    assertThat(pass.outcome().status())
        .as("%s", pass)
        .isEqualTo(trouble == Trouble.START_REPLACED ? 1 : 0);
    String ledger = Files.readString(ledger());
    after(trouble, ledger);
    long troubled = System.currentTimeMillis();
    long soundAgain = awaitUse(sound, troubled);
    node.pool.await(
        "the watch", PATIENCE, () -> System.currentTimeMillis() > troubled + WATCH_MILLIS);

    List<Start> onBad = starts().stream().filter(start -> bad.contains(start.gpu())).toList();
    // One job may have been past the startd already.
    assertThat(onBad.stream().filter(start -> start.time() > pass.end()).map(Start::gpu))
        .as("%s with %s", fault, trouble)
        .doesNotHaveDuplicates();
    // A new startd lists every GPU until its pass, and refuses the job only in the dynamic slot.
    node.pool.await(
        "no offer of " + bad, PATIENCE, () -> Collections.disjoint(node.offered(), bad));
    long lastOnBad = onBad.stream().mapToLong(Start::time).max().orElseThrow() - verdict;

    undo(trouble, ledger);
    mend(fault, place);
    long mended = System.currentTimeMillis();
    long allAgain = awaitUse(GPUS, mended) - mended;
    long soundAfter = soundAgain - verdict;
    if (Boolean.getBoolean("timed")) {
      assertThat(lastOnBad).isLessThan(FENCED_WITHIN_MILLIS);
      assertThat(Math.max(soundAfter, allAgain)).isLessThan(BACK_WITHIN_MILLIS);
    }
    return String.format(
        Locale.ROOT,
        "pass ended %.1f s, last start on a fenced GPU %.1f s, sound GPUs in use %s after the"
            + " verdict; all in use %.1f s after the repair",
        (pass.end() - verdict) / 1e3,
        lastOnBad / 1e3,
        sound.isEmpty() ? "-" : String.format(Locale.ROOT, "%.1f s", soundAfter / 1e3),
        allAgain / 1e3);
  }

  private void inject(Fault fault, int place) {
    switch (fault) {
      case LOST -> node.lose(place);
      case XID -> {
        node.daemon.host().logsXid(node.gpu(place).address(), 48, "double bit error");
        node.awaitVerdict("xid-48");
      }
      case QUARANTINED -> {
        assertThat(node.daemon.cli("quarantine", id(place), "--reason", "noise").status()).isZero();
        node.awaitVerdict("\"quarantined\":true");
      }
      case ALL_HUNG -> {
        node.nvml.gpus().forEach(gpu -> gpu.everyCall().hangs());
        node.awaitVerdict("driver-silent");
      }
      case MISMATCH -> {
        node.nvml.init().returns(18);
        node.daemon.restart();
        node.awaitVerdict("driver-mismatch");
      }
      case SWITCH -> node.failSwitch();
    }
  }

  private void mend(Fault fault, int place) {
    node.mend(place);
    node.nvml.init().recovers();
    node.nvml.gpus().forEach(gpu -> gpu.everyCall().recovers());
    if (fault != Fault.QUARANTINED) {
      node.daemon.reboot().start();
    }
    if (!fault.isTheNodes()) {
      node.daemon.cli("release", id(place));
    }
  }

  private void before(Trouble trouble) {
    CondorPool pool = node.pool;
    switch (trouble) {
      case START_REPLACED -> {
        pool.write(LAST_FILE, "START = true\nSTARTD_ATTRS =\n");
        pool.reconfigure();
      }
      case DRAIN_WITH_START -> pool.run("condor_drain", "-start", "true", "node1.test").text();
      case TYPO -> node.settings(settings + "intervall: 1s");
      default -> {}
    }
  }

  private void after(Trouble trouble, String ledger) {
    switch (trouble) {
      case STARTD_RESTARTED -> node.pool.restartStartd();
      // The startd keeps the fence until it is reconfigured, and the next pass writes it again.
      case FILE_PURGED -> {
        node.pool.run("rm", FILE).text();
        node.enforce();
        node.pool.reconfigure();
      }
      case LEDGER_UNREADABLE -> {
        restartWithLedger(ledger.replaceFirst("\"version\":1", "\"version\":99"));
        assertThat(node.pass().status()).isEqualTo(1);
      }
      case STATE_DELETED -> {
        Folders.delete(node.daemon.stateDir());
        node.pool.await("the ledger", PATIENCE, () -> Files.exists(ledger()));
        node.enforce();
      }
      default -> {}
    }
  }

  private void undo(Trouble trouble, String ledger) {
    switch (trouble) {
      case START_REPLACED -> node.pool.write(LAST_FILE, "");
      case DRAIN_WITH_START -> node.pool.run("condor_drain", "-cancel", "node1.test").text();
      case TYPO -> node.settings(settings);
      case LEDGER_UNREADABLE -> restartWithLedger(ledger);
      default -> {}
    }
  }

  private void restartWithLedger(String text) {
    node.daemon.kill();
    io(() -> Files.writeString(ledger(), text));
    node.daemon.start();
  }

  /** Returns the time at which the last of these GPUs had started a job since {@code time}. */
  private long awaitUse(List<String> gpus, long time) {
    node.pool.await(
        "jobs on " + gpus,
        PATIENCE.multipliedBy(2),
        () -> gpus.stream().allMatch(gpu -> firstUse(gpu, time) > 0));
    return gpus.stream().mapToLong(gpu -> firstUse(gpu, time)).max().orElse(time);
  }

  private long firstUse(String gpu, long time) {
    return starts().stream()
        .filter(start -> start.gpu().equals(gpu) && start.time() > time)
        .mapToLong(Start::time)
        .min()
        .orElse(0);
  }

  private List<Start> starts() {
    return io(() -> Files.readAllLines(startsFile())).stream()
        .map(line -> line.split(" ", 2))
        .map(words -> new Start(Long.parseLong(words[0]), words[1]))
        .toList();
  }

  private Path startsFile() {
    return dir.resolve("starts");
  }

  private Path ledger() {
    return node.daemon.stateDir().resolve("ledger.jsonl");
  }

  private static <T> List<T> shuffled(T[] values, Random random) {
    List<T> list = new ArrayList<>(List.of(values));
    Collections.shuffle(list, random);
    return list;
  }
}
