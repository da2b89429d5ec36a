package gpukeeper.host;

import gpukeeper.util.Program;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs a script in a session of its own, so that its deadline also reaches what it has orphaned.
 */
public final class Session {
  private static final int OUTPUT_BYTES = 4096;

  /** A process that is stuck in the driver outlives its kill. */
  private static final Duration TO_EXIT = Duration.ofSeconds(5);

  /**
   * Leaves a guard in the session, and becomes the command. The guard's input ends when we do. It
   * then kills the session's other process groups, such as that of {@code timeout}, and its own.
   */
  private static final String GUARD =
      """
      exec 3<&0 </dev/null
      ( (
        trap '' HUP INT TERM
        read -r line <&3
        for stat in /proc/[0-9]*/stat; do
          read -r line <"$stat" || continue
          set -- ${line##*) }
          [ "$4" = $$ ] && [ "$3" != $$ ] && kill -KILL "-$3"
        done
        kill -KILL 0
      ) >/dev/null 2>&1 & )
      exec "$@" 3<&-
      """;

  private Session() {}

  /** It does not wait for the killed, since one that is stuck in the driver never ends. */
  public static Program.Result run(ProcessBuilder script, Duration deadline) throws IOException {
    List<String> words = new ArrayList<>(List.of("setsid"));
    words.addAll(script.command());
    AtomicLong session = new AtomicLong();
    Program.Result result =
        Program.runRaw(script.command(words), deadline, OUTPUT_BYTES, session::set).result();
    if (result.timedOut()) {
      kill(session.get());
    }
    return result;
  }

  /** Nothing in the session outlives this call, even if this process is killed. */
  public static Program.Result runTied(
      List<String> command, Duration deadline, Map<String, String> environment) throws IOException {
    List<String> words = new ArrayList<>(List.of("setsid", "/bin/sh", "-c", GUARD, "sh"));
    words.addAll(command);
    ProcessBuilder builder = new ProcessBuilder(words);
    builder.environment().putAll(environment);
    AtomicLong session = new AtomicLong(-1);
    try {
      return Program.runRaw(builder, deadline, Program.OUTPUT_LIMIT, session::set).result();
    } finally {
      // An interrupt would cut the wait short.
      boolean interrupted = Thread.interrupted();
      Threads.await(() -> !kill(session.get()), Duration.ofMillis(20), TO_EXIT);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Returns whether any process was left. */
  private static boolean kill(long session) {
    List<ProcessTable.Entry> left =
        new ProcessTable(Path.of("/")).search(it -> it.session() == session);
    left.forEach(it -> ProcessHandle.of(it.pid()).ifPresent(ProcessHandle::destroyForcibly));
    return !left.isEmpty();
  }
}
