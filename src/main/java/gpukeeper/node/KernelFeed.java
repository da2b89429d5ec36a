package gpukeeper.node;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.host.KernelLog;
import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Carries kernel events to the health loop. In a flood the reader waits, so memory stays bounded.
 */
final class KernelFeed implements KernelLog.Listener {
  private static final int QUEUE = 2048;
  private static final int LINES_KEPT = 50;

  private final BlockingQueue<KernelEvent> queue = new ArrayBlockingQueue<>(QUEUE);
  private final List<KernelEvent> latest = new ArrayList<>();
  private final AtomicLong overwritten = new AtomicLong();
  private final Runnable onChange;
  private volatile boolean caughtUp;
  private volatile @Nullable String problem;

  KernelFeed(Runnable onChange) {
    this.onChange = onChange;
  }

  @Override
  public void event(KernelEvent event) {
    try {
      queue.put(event);
      onChange.run();
    } catch (InterruptedException closing) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public void caughtUp() {
    caughtUp = true;
    onChange.run();
  }

  @Override
  public void problem(@Nullable String why) {
    problem = why;
    onChange.run();
  }

  @Override
  public void overwritten(long records) {
    overwritten.addAndGet(records);
  }

  /** Whether the next {@link #take} will hold the last of what was logged before the start. */
  boolean backlogDelivered() {
    return caughtUp;
  }

  List<KernelEvent> take() {
    List<KernelEvent> events = new ArrayList<>();
    queue.drainTo(events);
    latest.subList(0, Math.max(0, latest.size() - LINES_KEPT)).clear();
    latest.addAll(events);
    return events;
  }

  /** The lines round that record, or else the last ones, as {@code dmesg} shows them. */
  List<String> linesAround(@Nullable Long sequence) {
    long after =
        sequence == null ? 0 : latest.stream().filter(event -> event.sequence() > sequence).count();
    int end = latest.size() - (int) Math.max(0, after - LINES_KEPT / 2);
    return latest.subList(Math.max(0, end - LINES_KEPT), end).stream()
        .map(
            event ->
                String.format(
                    Locale.ROOT,
                    "[%.6f] %s",
                    event.microseconds() / 1e6,
                    Text.oneLine(event.text(), 500)))
        .toList();
  }

  @Nullable String whyUnreadable() {
    return problem;
  }

  long overwrittenRecords() {
    return overwritten.get();
  }
}
