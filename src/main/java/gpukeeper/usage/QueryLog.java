package gpukeeper.usage;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/** How far a query has come, and what a reader of its answer must know. */
public final class QueryLog {
  private static final int MOST_NOTES = 20;

  private final Set<String> notes = new LinkedHashSet<>();
  private final AtomicLong records = new AtomicLong();
  private volatile String step = "Starting";
  private boolean failed;

  public void step(String doing) {
    step = doing;
  }

  void count() {
    records.incrementAndGet();
  }

  /** Any thread may ask. */
  public String progress() {
    return step + ": " + records.get() + " records so far";
  }

  public void note(String sentence) {
    if (notes.size() < MOST_NOTES) {
      notes.add(sentence);
    }
  }

  /** A source has failed. The rest is worth showing, but is no success. */
  public void failure(String sentence) {
    failed = true;
    notes.add(sentence);
  }

  public boolean hasFailure() {
    return failed;
  }

  public List<String> notes() {
    return List.copyOf(notes);
  }
}
