package gpukeeper.system.rig;

import java.util.List;

/** How a command ended, and what it printed. */
public record Outcome(List<String> command, int status, String out, String err) {

  /** The standard output without surrounding blanks. Fails the test unless the status is 0. */
  public String text() {
    if (status != 0) {
      throw new AssertionError(
          String.join(" ", command) + " ended with status " + status + ":\n" + out + err);
    }
    return out.strip();
  }

  /** The lines of {@link #text}. */
  public List<String> lines() {
    return text().lines().toList();
  }
}
