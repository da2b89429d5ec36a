package gpukeeper.host;

import gpukeeper.util.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs a script in a session of its own, so that its deadline also reaches what it has orphaned.
 */
public final class Session {
  private static final int OUTPUT_BYTES = 4096;

  private Session() {}

  /** It does not wait for the killed, since one that is stuck in the driver never ends. */
  public static Program.Result run(ProcessBuilder script, Duration deadline) throws IOException {
    List<String> words = new ArrayList<>(List.of("setsid"));
    words.addAll(script.command());
    AtomicLong session = new AtomicLong();
    Program.Result result =
        Program.runRaw(script.command(words), deadline, OUTPUT_BYTES, session::set).result();
    if (result.timedOut()) {
      for (ProcessTable.Entry left :
          new ProcessTable(Path.of("/")).search(it -> it.session() == session.get())) {
        ProcessHandle.of(left.pid()).ifPresent(ProcessHandle::destroyForcibly);
      }
    }
    return result;
  }
}
