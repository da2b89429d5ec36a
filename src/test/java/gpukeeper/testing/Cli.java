package gpukeeper.testing;

import static gpukeeper.testing.Unchecked.io;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import java.io.File;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** What a command that has ended left behind. */
public record Cli(int status, String out, String err) {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** Runs the command to its end, with no input. */
  public static Cli run(ProcessBuilder command) {
    Process process = io(() -> command.redirectInput(new File("/dev/null")).start());
    Output out = new Output(process.getInputStream());
    Output err = new Output(process.getErrorStream());
    if (!io(() -> process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS))) {
      process.toHandle().destroyForcibly();
      throw new AssertionError(command.command() + " did not end:\n" + out.all() + err.all());
    }
    return new Cli(process.exitValue(), out.all(), err.all());
  }

  public JsonElement json() {
    return JsonParser.parseString(out);
  }
}
