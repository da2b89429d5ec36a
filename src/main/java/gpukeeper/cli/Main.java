package gpukeeper.cli;

import gpukeeper.config.ConfigException;
import gpukeeper.source.nvml.ProcessExit;
import gpukeeper.util.ChildJvm;
import gpukeeper.util.Failure;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;

/** The {@code gpukeeper} command. */
public final class Main {

  static final PrintWriter OUT = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
  static final PrintWriter ERR = new PrintWriter(System.err, true, StandardCharsets.UTF_8);

  private Main() {}

  public static void main(String[] arguments) {
    int status =
        arguments.length == 2 && arguments[0].equals(ChildJvm.FLAG)
            ? ChildTasks.run(arguments[1])
            : Parser.of(arguments).execute(arguments);
    OUT.flush();
    ERR.flush();
    ProcessExit.now(status);
  }

  static int failed(Exception e) {
    if (e instanceof Failure || e instanceof ConfigException) {
      ERR.println("gpukeeper: " + e.getMessage());
      return e instanceof Failure failure ? failure.status : Failure.USAGE;
    }
    e.printStackTrace(ERR);
    return Failure.BUG;
  }
}
