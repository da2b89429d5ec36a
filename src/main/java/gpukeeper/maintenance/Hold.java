package gpukeeper.maintenance;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.verdict.Fence;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerChange;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Failure;
import gpukeeper.util.FolderLock;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The cards that one command works on. A lock keeps other commands off each, and a record in the
 * ledger keeps jobs off. Both end with the command; after a SIGKILL the record lapses.
 */
final class Hold implements AutoCloseable {
  static final String TAKEN = "another test or reset has it";

  /** An id comes from the daemon, and goes into root's paths and commands. */
  static final Pattern UUID = Pattern.compile("GPU-[A-Za-z0-9-]{1,90}");

  /** Longer than another command takes to look at a lock. */
  static final Duration PATIENCE = Duration.ofMillis(500);

  /** For the scheduler's passes before and after the work. */
  private static final Duration MARGIN = Duration.ofMinutes(5);

  /** A process that looked at its own lock would lose it. */
  private static final Set<String> OURS = ConcurrentHashMap.newKeySet();

  private record Held(GpuReport gpu, FolderLock lock) {}

  final Installation installation;
  final LedgerChange change;
  final Consumer<String> note;

  private final @Nullable JobFence fence;
  private final Map<String, Held> cards = new LinkedHashMap<>();
  private final Thread onSignal = Threads.unstarted("signal", this::awaitEnd);
  private @Nullable Set<String> busyInScheduler;
  private boolean fenced;
  private boolean kept;
  private volatile boolean signalled;
  private volatile boolean closed;

  /** {@code fence} is null where the verdicts fence the cards already, and no record is needed. */
  Hold(Installation installation, @Nullable JobFence fence, Consumer<String> note) {
    if (installation.inDemo()) {
      throw new Busy("A simulated or replayed node has no GPU to work on.");
    }
    this.installation = installation;
    this.fence = fence;
    this.note = note;
    try {
      change = new LedgerChange(installation, toldByOtherCommands -> {});
      Runtime.getRuntime().addShutdownHook(onSignal);
    } catch (Failure e) {
      throw new Busy(String.valueOf(e.getMessage()));
    } catch (IllegalStateException shuttingDown) {
      throw new Busy("A signal has ended this command.");
    }
  }

  static boolean isTaken(Installation installation, String name) {
    if (OURS.contains(name)) {
      return true;
    }
    if (!Files.exists(lockFile(installation, name))) {
      return false;
    }
    try (FolderLock lock = lock(installation, name, Duration.ZERO).orElse(null)) {
      return lock == null;
    } catch (IOException notOursToKnow) {
      return false;
    }
  }

  private static Path lockFile(Installation installation, String name) {
    return installation.runFolder.path().resolve(name + ".lock");
  }

  static Optional<FolderLock> lock(Installation installation, String name, Duration patience)
      throws IOException {
    Path file = lockFile(installation, name);
    if (Files.exists(file)) {
      SafeFiles.requireRegular(file);
    }
    return FolderLock.take(file, patience);
  }

  static Busy cannotWrite(IOException e) {
    return new Busy(
        "Cannot write to the run folder: " + SafeFiles.explain(e) + ". Run this as root.");
  }

  static String notFree(GpuReport gpu, String why) {
    return gpu.title() + " is not free: " + why + ".";
  }

  static void requireFree(GpuReport gpu, Optional<String> whyNot) {
    if (whyNot.isPresent()) {
      throw new Busy(notFree(gpu, whyNot.get()));
    }
  }

  Optional<String> takeForReset(GpuReport gpu) {
    return take(gpu, () -> CardUse.user(installation, gpu));
  }

  Optional<String> takeForTest(GpuReport gpu) {
    return take(gpu, () -> CardUse.possibleUser(installation, gpu));
  }

  /** Locks the card if it is free, or else says why it is not. */
  private Optional<String> take(GpuReport gpu, Supplier<Optional<String>> user) {
    if (fence == null && !gpu.fenced()) {
      return Optional.of("it is in service");
    }
    try {
      Optional<FolderLock> lock = lock(installation, gpu.id(), PATIENCE);
      if (lock.isEmpty()) {
        return Optional.of(TAKEN);
      }
      cards.put(gpu.id(), new Held(gpu, lock.get()));
      OURS.add(gpu.id());
    } catch (IOException e) {
      throw cannotWrite(e);
    }
    Optional<String> why = user.get().or(() -> jobInScheduler(gpu.id()));
    if (why.isPresent()) {
      drop(gpu.id());
    }
    return why;
  }

  Optional<String> jobInScheduler(String card) {
    if (busyInScheduler == null) {
      busyInScheduler = fence == null ? Set.of() : fence.busy();
    }
    return busyInScheduler.contains(card) ? Optional.of("a job holds it") : Optional.empty();
  }

  /** A job may come until this returns, so {@link #jobInScheduler} then looks afresh. */
  void keepJobsOff(String reason, Duration length) {
    if (fence == null) {
      return;
    }
    Instant until = Instant.now().plus(length).plus(MARGIN);
    fenced = true;
    try {
      cards.keySet().forEach(card -> record(card, reason, until));
    } catch (Failure e) {
      throw new Busy(String.valueOf(e.getMessage()));
    }
    fence.enforce();
    busyInScheduler = null;
  }

  private void record(String card, String reason, Instant until) {
    change.make(
        LedgerRecord.Type.ACTION,
        ref(card),
        ServiceRecords.HOLD,
        reason,
        action -> ServiceRecords.heldUntil(action, until),
        node -> node.gpu(card).filter(gpu -> gpu.has(Fence.HELD)).isPresent());
  }

  GpuRef ref(String card) {
    return change.ledger.byId(card);
  }

  /** Why the work must stop: a signal, a release, or a job that got a card all the same. */
  Optional<String> whyLost() {
    if (signalled) {
      return Optional.of("A signal ended it.");
    }
    List<LedgerRecord> now;
    try {
      now = ledger().entries;
    } catch (Failure e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
    for (Held held : cards.values()) {
      String card = held.gpu.id();
      if (!lastRelease(now, card).equals(lastRelease(change.ledger.entries, card))) {
        return Optional.of("An operator released " + held.gpu.title() + ".");
      }
      Optional<String> job = CardUse.job(installation, held.gpu);
      if (job.isPresent()) {
        return job.map(why -> notFree(held.gpu, why));
      }
    }
    return Optional.empty();
  }

  private static Optional<Instant> lastRelease(List<LedgerRecord> entries, String card) {
    return entries.stream()
        .filter(entry -> entry.type() == LedgerRecord.Type.RELEASE && entry.card().equals(card))
        .reduce((earlier, later) -> later)
        .map(LedgerRecord::time);
  }

  /** As it is now. */
  LedgerClient ledger() {
    return new LedgerClient(installation, toldByOtherCommands -> {});
  }

  /** While this holds, the records stay for the rest of their time. */
  void keep(boolean keep) {
    kept = keep;
  }

  /** It also ends a hold that a killed command has left. */
  @SuppressWarnings("try") // The lock is only ended.
  void drop(String card) {
    OURS.remove(card);
    try (FolderLock lock = Objects.requireNonNull(cards.remove(card)).lock) {
      if (!kept && ledger().history(card).service.hold(installation.now()).isPresent()) {
        fenced = true;
        change.make(
            LedgerRecord.Type.ACTION,
            ref(card),
            ServiceRecords.HOLD_ENDED,
            "",
            node -> node.gpu(card).filter(gpu -> gpu.has(Fence.HELD)).isEmpty());
      }
    } catch (IOException | Failure e) {
      note.accept(
          "The hold on " + GpuRef.shortId(card) + " may stand until it lapses. " + e.getMessage());
    }
  }

  @Override
  public void close() {
    try {
      new ArrayList<>(cards.keySet()).forEach(this::drop);
      if (fenced && fence != null) {
        fence.enforce();
      }
    } catch (Busy | Failure e) {
      note.accept(
          "The scheduler's fence waits for the next `gpukeeper enforce`. " + e.getMessage());
    } finally {
      closed = true;
      try {
        Runtime.getRuntime().removeShutdownHook(onSignal);
      } catch (IllegalStateException shuttingDown) {
        // The hook ends by itself.
      }
    }
  }

  private void awaitEnd() {
    signalled = true;
    Threads.await(() -> closed, Duration.ofMillis(20), Duration.ofHours(1));
    // For the command's last words and its own exit status.
    Threads.pause(Duration.ofSeconds(2));
  }
}
