package gpukeeper.export.push;

import gpukeeper.api.PushReport;
import gpukeeper.api.RunFolder;
import gpukeeper.config.Endpoint;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.export.prometheus.SeriesValue;
import gpukeeper.gpu.SampleListener;
import gpukeeper.node.Notice;
import gpukeeper.util.Clock;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import gpukeeper.util.Timetable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Remote write as the daemon sees it: a task that batches, and a thread that sends. */
public final class Pusher {
  private static final Logger LOG = LoggerFactory.getLogger(Pusher.class);

  private static final Duration LONGEST_BATCH = Duration.ofSeconds(5);
  private static final Duration UNTIL_READY = Duration.ofMillis(200);
  private static final Duration LAST_FLUSH = Duration.ofSeconds(2);

  /** A receiver that restarts is no news. */
  private static final double SECONDS_BEFORE_NOTICE = 10;

  private static final Duration DROPS_ON_SHOW = Duration.ofMinutes(15);

  /** The labels that a scrape would add, and the version for {@code User-Agent}. */
  public record Identity(String instance, String job, String version) {}

  private final RunFolder runFolder;
  private final Clock clock;
  private final Backlog backlog;
  private final FastSamples fastSamples;
  private final Batcher batcher;
  private final Receiver receiver;
  private final Sender sender;
  private final Thread sending = Threads.unstarted("push", this::keepSending);
  private final long batchesInAPeriod;
  private final Duration betweenBatches;
  private long batches;
  private volatile boolean stopping;

  public Pusher(
      Settings settings,
      Identity identity,
      Supplier<List<SeriesValue>> metrics,
      RunFolder runFolder,
      Clock clock) {
    this.runFolder = runFolder;
    this.clock = clock;
    Endpoint url = settings.given(Setting.PUSH_URL).orElseThrow();
    Map<String, String> labels =
        new HashMap<>(Map.of("instance", identity.instance(), "job", identity.job()));
    labels.values().removeIf(String::isEmpty);
    settings.given(Setting.PUSH_LABELS).ifPresent(labels::putAll);
    backlog = new Backlog(settings.get(Setting.PUSH_BACKLOG) * 1_000_000L, clock);
    fastSamples =
        new FastSamples(settings.get(Setting.PUSH_THIN), clock.nanos(), backlog::countOverflow);
    long newest = PushReport.read(runFolder).map(PushReport::newestTimestamp).orElse(0L);
    batcher =
        new Batcher(fastSamples, metrics, labels, new RequestWriter(backlog::add), clock, newest);
    receiver = new Receiver(url, settings, identity.version());
    sender = new Sender(backlog, receiver, new Credentials(url, settings), clock);
    Duration period = settings.get(Setting.PUSH_INTERVAL);
    batchesInAPeriod = period.minusNanos(1).dividedBy(LONGEST_BATCH) + 1;
    betweenBatches = period.dividedBy(batchesInAPeriod);
  }

  /** Settings that do not fit together are a {@code ConfigException}. */
  public static void check(Settings settings) {
    settings.given(Setting.PUSH_URL).ifPresent(url -> new Credentials(url, settings));
  }

  public SampleListener listener() {
    return fastSamples;
  }

  public PushReport.Counts counts() {
    return backlog.counts();
  }

  public void start() {
    BacklogFile file = new BacklogFile(runFolder);
    try {
      file.take(backlog::add);
    } catch (IOException e) {
      LOG.warn("Samples in {} are lost: {}.", file.path, SafeFiles.explain(e));
    }
    sending.start();
  }

  /**
   * Makes the next batch, and returns the pause until the one after it.
   *
   * @param ready whether the first reading of the node is done, before which the metrics are
   *     partial
   */
  public synchronized Duration round(boolean ready) throws IOException {
    if (stopping) {
      return Timetable.ON_DEMAND;
    }
    receiver.cutOffIfOverdue();
    if (ready) {
      batcher.batch(batches++ % batchesInAPeriod == 0, sender.receiversTime());
      LockSupport.unpark(sending);
    }
    report();
    return ready ? betweenBatches : UNTIL_READY;
  }

  /** Ends every series, and leaves to the next daemon what the receiver does not take at once. */
  public void stop() {
    synchronized (this) {
      try {
        batcher.batch(true, sender.receiversTime());
        batcher.end();
      } catch (IOException | RuntimeException bug) {
        LOG.error("The last batch failed", bug);
      }
      stopping = true;
      LockSupport.unpark(sending);
      report();
    }
    Threads.await(() -> !sending.isAlive(), Duration.ofMillis(5), LAST_FLUSH);
    List<Backlog.Request> unsent = backlog.unsent();
    if (!unsent.isEmpty()) {
      save(unsent);
    }
  }

  private void save(List<Backlog.Request> unsent) {
    long samples = unsent.stream().mapToLong(request -> request.samples).sum();
    try {
      new BacklogFile(runFolder).save(unsent);
      LOG.warn("{} samples for {} wait for the next start in this boot.", samples, receiver.url);
    } catch (IOException e) {
      LOG.warn("{} samples for {} are lost: {}.", samples, receiver.url, SafeFiles.explain(e));
    }
  }

  private void keepSending() {
    while (!stopping) {
      Optional<Duration> backoff = sender.send();
      if (backoff.isPresent()) {
        // A new batch wakes the thread, and must not shorten the wait.
        long until = System.nanoTime() + backoff.get().toNanos();
        while (!stopping && System.nanoTime() - until < 0) {
          LockSupport.parkNanos(until - System.nanoTime());
        }
      } else if (!stopping) {
        Threads.pause(LONGEST_BATCH);
      }
    }
    sender.send();
  }

  private void report() {
    try {
      new PushReport(
              PushReport.VERSION,
              clock.now(),
              receiver.url.origin(),
              batcher.newestTimestamp(),
              sender.acceptedAt(),
              counts())
          .write(runFolder);
    } catch (IOException unwritable) {
      // Pushing goes on, and whoever writes the status there says why it cannot.
    }
  }

  /** Their words hold no figures, since each change of them is news. */
  public List<Notice> notices() {
    List<Notice> notices = new ArrayList<>();
    boolean lasts =
        sender.acceptedAt() == null || counts().backlogSeconds() > SECONDS_BEFORE_NOTICE;
    sender
        .trouble()
        .filter(why -> lasts)
        .or(sender::refusal)
        .map(why -> new Notice(Notice.PUSH, "Cannot push to " + receiver.url + ": " + why))
        .ifPresent(notices::add);
    if (backlog.overflowedWithin(DROPS_ON_SHOW)) {
      notices.add(
          new Notice(
              Notice.PUSH_DROPPED,
              "The oldest samples for "
                  + receiver.url
                  + " were dropped, since the backlog was full. Raise push.backlog-mb, or set"
                  + " push.thin."));
    }
    if (backlog.refusedWithin(DROPS_ON_SHOW)) {
      notices.add(
          new Notice(
              Notice.PUSH_DROPPED,
              receiver.url + " refused some samples, which were dropped. The log has its answer."));
    }
    return notices;
  }
}
