package gpukeeper.selftest.report.child;

import gpukeeper.gpu.DriverException;
import gpukeeper.source.nvml.ProcessExit;
import gpukeeper.util.Json;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * How a child that enters the driver talks to its parent. A request is a line of words. Our lines
 * are marked, because a library or a crashing JVM may print too.
 */
public final class Protocol {
  /** Before the JSON that answers a request. */
  public static final String REPLY = "@reply ";

  /** Before the reason why the child ends. */
  public static final String FAILURE = "@failure ";

  /** Before the name of the call that comes next, which takes the blame for a hang or a crash. */
  public static final String CALLING = "@calling ";

  interface Server {
    Object answer(List<String> request) throws DriverException, InterruptedException;

    /** Does a little work between two requests. False if there is none. */
    default boolean work() throws DriverException {
      return false;
    }
  }

  private Protocol() {}

  public static boolean isMarked(String line) {
    return line.startsWith(REPLY) || line.startsWith(FAILURE) || line.startsWith(CALLING);
  }

  /** Until the parent closes the pipe or dies. */
  static void serve(Server server) throws InterruptedException {
    BlockingQueue<String> requests = new LinkedBlockingQueue<>();
    Threads.start(
        "requests",
        () -> {
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
              .lines()
              .forEach(requests::add);
          ProcessExit.now(0);
        });
    try {
      while (true) {
        if (!requests.isEmpty() || !server.work()) {
          say(REPLY, Json.compact(server.answer(List.of(requests.take().split(" ", -1)))));
        }
      }
    } catch (DriverException e) {
      say(FAILURE, Text.oneLine(String.valueOf(e.getMessage()), 1000));
      ProcessExit.now(1);
    }
  }

  /** The first line break ends whatever a library has left unfinished. */
  static void say(String mark, String text) {
    System.out.print("\n" + mark + text + "\n");
    System.out.flush();
  }
}
