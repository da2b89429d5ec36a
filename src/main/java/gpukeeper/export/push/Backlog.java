package gpukeeper.export.push;

import gpukeeper.api.PushReport;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The requests that the receiver has not taken, oldest first, and what became of the others. When
 * it is full the oldest goes, but never the one that is being sent.
 */
final class Backlog {
  /** The objects round a body. */
  private static final int OVERHEAD = 64;

  static final class Request {
    final byte[] body;
    final int samples;

    /** By {@link Clock#nanos}, which all processes of one boot share. */
    final long madeAt;

    Request(byte[] body, int samples, long madeAt) {
      this.body = body;
      this.samples = samples;
      this.madeAt = madeAt;
    }
  }

  private final Deque<Request> waiting = new ArrayDeque<>();
  private final long capacity;
  private final Clock clock;
  private @Nullable Request current;
  private long bytes;
  private long sent;
  private long overflowed;
  private long refused;
  private long failedRequests;
  private long overflowedAt;
  private long refusedAt;

  Backlog(long capacity, Clock clock) {
    this.capacity = capacity;
    this.clock = clock;
  }

  void add(byte[] body, int samples) {
    add(new Request(body, samples, clock.nanos()));
  }

  synchronized void add(Request request) {
    waiting.add(request);
    bytes += request.body.length + OVERHEAD;
    while (bytes > capacity && !waiting.isEmpty()) {
      Request oldest = waiting.remove();
      bytes -= oldest.body.length + OVERHEAD;
      countOverflow(oldest.samples);
    }
  }

  /** The same one until it is {@link #settle settled}. */
  synchronized @Nullable Request next() {
    current = current == null ? waiting.poll() : current;
    return current;
  }

  synchronized void settle(Request request, boolean accepted) {
    current = null;
    bytes -= request.body.length + OVERHEAD;
    if (accepted) {
      sent += request.samples;
    } else {
      refused += request.samples;
      refusedAt = clock.nanos();
    }
  }

  synchronized void countOverflow(int samples) {
    overflowed += samples;
    overflowedAt = clock.nanos();
  }

  synchronized void countFailure() {
    failedRequests++;
  }

  synchronized boolean overflowedWithin(Duration time) {
    return overflowed > 0 && clock.nanos() - overflowedAt < time.toNanos();
  }

  synchronized boolean refusedWithin(Duration time) {
    return refused > 0 && clock.nanos() - refusedAt < time.toNanos();
  }

  synchronized List<Request> unsent() {
    return Stream.concat(Stream.ofNullable(current), waiting.stream()).toList();
  }

  synchronized PushReport.Counts counts() {
    Request oldest = current == null ? waiting.peek() : current;
    double age = oldest == null ? 0 : Math.max(0, clock.nanos() - oldest.madeAt) / 1e9;
    return new PushReport.Counts(sent, overflowed, refused, failedRequests, bytes, age);
  }
}
