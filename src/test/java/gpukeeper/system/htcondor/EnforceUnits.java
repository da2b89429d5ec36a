package gpukeeper.system.htcondor;

import gpukeeper.api.FenceSummary;
import gpukeeper.gpu.GpuRef;
import gpukeeper.system.rig.Outcome;
import gpukeeper.util.Json;
import gpukeeper.util.Threads;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;

/** Starts passes as the shipped path and timer units do, and checks each exit 0 with the startd. */
final class EnforceUnits implements AutoCloseable {
  /**
   * One run of {@code enforce}.
   *
   * @param end in Unix milliseconds
   * @param offered the fenced GPUs that a job could still get after it had exited 0
   */
  record Pass(long end, Outcome outcome, List<String> offered) {}

  private static final long TIMER_MILLIS = 60_000;

  final List<Pass> passes = new CopyOnWriteArrayList<>();

  private final FencedPool node;
  private final AtomicBoolean stopped = new AtomicBoolean();
  private final CompletableFuture<Void> loop;

  EnforceUnits(FencedPool node) {
    this.node = node;
    loop = CompletableFuture.runAsync(this::watch, task -> new Thread(task).start());
  }

  private void watch() {
    File due = node.daemon.runDir().resolve("enforce-due").toFile();
    File address = node.pool.logFolder().resolve("condor/.startd_address").toFile();
    long addressSeen = 0;
    long lastEnd = 0;
    while (!stopped.get()) {
      long addressNow = address.lastModified();
      if (due.delete()
          || addressNow != addressSeen
          || System.currentTimeMillis() - lastEnd > TIMER_MILLIS) {
        addressSeen = addressNow;
        passes.add(pass());
        lastEnd = System.currentTimeMillis();
      }
      Threads.pause(Duration.ofMillis(20));
    }
  }

  private Pass pass() {
    String verdicts = verdicts();
    Outcome outcome = node.gpukeeper("enforce");
    long end = System.currentTimeMillis();
    List<String> offered = List.of();
    if (outcome.status() == 0 && !verdicts.isEmpty()) {
      FenceSummary summary = parse(verdicts);
      List<String> fenced =
          summary.gpus().stream()
              .filter(FenceSummary.Gpu::fenced)
              .map(gpu -> GpuRef.shortId(gpu.id()))
              .toList();
      offered =
          node.offered().stream()
              .filter(id -> !summary.faults().isEmpty() || fenced.contains(id))
              .toList();
    }
    return new Pass(end, outcome, verdicts.equals(verdicts()) ? offered : List.of());
  }

  private String verdicts() {
    try {
      return Files.readString(node.fences());
    } catch (NoSuchFileException rebooting) {
      return "";
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  private static FenceSummary parse(String text) {
    try {
      return Json.parse(text, FenceSummary.class);
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  /** The first pass that ended after this time, and printed these words. */
  Pass firstEndingAfter(long time, String words) {
    Predicate<Pass> wanted = pass -> pass.end() > time && pass.outcome().out().contains(words);
    node.pool.await(
        "a pass that says " + words,
        FencedPool.PATIENCE,
        () -> {
          if (loop.isDone()) {
            loop.join();
          }
          return passes.stream().anyMatch(wanted);
        });
    return passes.stream().filter(wanted).findFirst().orElseThrow();
  }

  @Override
  public void close() {
    stopped.set(true);
    loop.join();
  }
}
