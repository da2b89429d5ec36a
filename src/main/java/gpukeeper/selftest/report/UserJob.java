package gpukeeper.selftest.report;

import gpukeeper.selftest.report.child.LoadChild.Pattern;
import gpukeeper.selftest.report.child.LoadChild.Steps;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The user's own command as the load. It plays by being run again and again. */
final class UserJob implements Load {
  private final Children children;
  private final List<String> command;
  private @Nullable Thread repeater;
  private volatile @Nullable NotDone failure;

  UserJob(Children children, List<String> command) {
    this.children = children;
    this.command = command;
  }

  @Override
  public void play(Pattern pattern, Section section, Deadline deadline) {
    if (failure != null) {
      throw failure;
    }
    if (pattern == Pattern.REST) {
      close();
    } else if (repeater == null) {
      repeater = Threads.start("job", this::repeat);
    }
  }

  private void repeat() {
    try {
      while (true) {
        run(Deadline.after(Duration.ofDays(1)));
        // Keeps a job that ends at once from starting thousands of processes.
        Thread.sleep(100);
      }
    } catch (NotDone e) {
      failure = e;
    } catch (IOException e) {
      failure = NotDone.failed("The job cannot be started: " + e.getMessage());
    } catch (InterruptedException stopped) {
      // By close.
    }
  }

  @Override
  public Map<String, Steps> time(Section section, Deadline deadline)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    run(deadline);
    double seconds = (System.nanoTime() - start) / 1e9;
    return Map.of("your job", new Steps(seconds, seconds));
  }

  private void run(Deadline deadline) throws IOException, InterruptedException {
    Child job = children.job(command);
    try {
      job.awaitSuccess(deadline);
    } finally {
      job.kill();
    }
  }

  @Override
  public void close() {
    Thread running = repeater;
    repeater = null;
    if (running != null) {
      running.interrupt();
      try {
        running.join(1000);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
