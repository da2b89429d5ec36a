package gpukeeper.testing;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Spares scenarios the checked exceptions of files and processes. */
final class Unchecked {
  private Unchecked() {}

  interface Io<T> {
    T run() throws IOException, InterruptedException;
  }

  static <T> T io(Io<T> work) {
    try {
      return work.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }
}
