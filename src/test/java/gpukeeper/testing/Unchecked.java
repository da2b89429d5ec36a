package gpukeeper.testing;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Spares scenarios the checked exceptions of files and processes. */
public final class Unchecked {
  private Unchecked() {}

  public interface Io<T> {
    T run() throws IOException, InterruptedException;
  }

  public static <T> T io(Io<T> work) {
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
