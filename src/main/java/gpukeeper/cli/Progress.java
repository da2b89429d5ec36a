package gpukeeper.cli;

import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Says on standard error how far some work has come, once it has taken two seconds. */
final class Progress {
  private final CountDownLatch done = new CountDownLatch(1);
  private final boolean terminal = errorsGoToTerminal();
  private boolean shown;

  private Progress() {}

  static void during(Supplier<String> state, Runnable work) {
    Progress progress = new Progress();
    Threads.start("progress", () -> progress.repeat(state));
    try {
      work.run();
    } finally {
      progress.end();
    }
  }

  /** For work that is meant to take long, whose steps a log does not want. */
  static <T> T onATerminal(Supplier<String> state, Supplier<T> work) {
    Progress progress = new Progress();
    if (progress.terminal) {
      Threads.start("progress", () -> progress.repeat(state));
    }
    try {
      return work.get();
    } finally {
      progress.end();
    }
  }

  private static boolean errorsGoToTerminal() {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/fd/2")).startsWith("/dev/pts");
    } catch (IOException noProc) {
      return false;
    }
  }

  private void repeat(Supplier<String> state) {
    try {
      for (long millis = 2000; !done.await(millis, TimeUnit.MILLISECONDS); ) {
        show("gpukeeper: " + state.get());
        millis = terminal ? 250 : 10_000;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void show(String line) {
    if (done.getCount() > 0) {
      shown = true;
      Main.ERR.print(terminal ? "\r" + line + "\033[K" : line + "\n");
      Main.ERR.flush();
    }
  }

  private synchronized void end() {
    done.countDown();
    if (shown && terminal) {
      Main.ERR.print("\r\033[K");
      Main.ERR.flush();
    }
  }
}
