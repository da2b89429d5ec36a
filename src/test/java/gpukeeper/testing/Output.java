package gpukeeper.testing;

import static gpukeeper.testing.Unchecked.io;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.InputStream;

/** Drains a process's pipe, so that the process never waits for the test. */
final class Output {
  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
  private final Thread reader;

  Output(InputStream pipe) {
    reader = new Thread(() -> io(() -> pipe.transferTo(bytes)), "test-output");
    reader.setDaemon(true);
    reader.start();
  }

  String soFar() {
    return bytes.toString(UTF_8);
  }

  /** For a process that has ended. The wait has a limit, since a child may still hold the pipe. */
  String all() {
    return io(
        () -> {
          reader.join(5000);
          return soFar();
        });
  }
}
