package gpukeeper.host;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Asks the BMC about the power supplies and fans, through {@code ipmitool}. */
public final class Ipmi {
  /**
   * Always the same, so that a sudoers line can allow exactly these. Only the verbose listing gives
   * each sensor's type; the short ones call even a failed supply "ok".
   */
  public static final List<String> ARGUMENTS = List.of("-v", "sdr", "list");

  private static final int ERROR_LINES = 2;
  private static final int ERROR_LIMIT = 300;

  /** Runs the command once. */
  interface Runner {
    Program.RawResult run() throws IOException;
  }

  private final Runner runner;
  private final Duration deadline;
  private List<ProcessHandle> killed = List.of();

  /** {@code command} is what comes before the arguments, such as {@code sudo -n ipmitool}. */
  public Ipmi(List<String> command, Duration deadline) {
    this(runnerOf(command, deadline), deadline);
  }

  Ipmi(Runner runner, Duration deadline) {
    this.runner = runner;
    this.deadline = deadline;
  }

  private static Runner runnerOf(List<String> prefix, Duration deadline) {
    List<String> command = Stream.concat(prefix.stream(), ARGUMENTS.stream()).toList();
    return () -> Program.runRaw(command, deadline, Map.of("LC_ALL", "C"));
  }

  /** Blocks until the deadline at most. */
  public synchronized ChassisHealth read() {
    Optional<ProcessHandle> stuck = ProcessTable.survivor(killed);
    if (stuck.isPresent()) {
      return unread(
          "An earlier ipmitool (process "
              + stuck.get().pid()
              + ") passed its deadline and could not be killed. No other starts until it ends."
              + " Kill it as root, or reset the BMC.");
    }
    try {
      Program.RawResult run = runner.run();
      killed = run.killed();
      List<IpmiSensor> listed = IpmiSensor.parseAll(run.result().output());
      List<ChassisHealth.Sensor> watched = ChassisRules.watched(listed);
      return new ChassisHealth(watched, problem(run.result(), listed, watched));
    } catch (IOException e) {
      return unread(
          Text.oneLine(String.valueOf(e.getMessage()), ERROR_LIMIT)
              + ". Install ipmitool, or correct the configured command.");
    }
  }

  private @Nullable String problem(
      Program.Result result, List<IpmiSensor> listed, List<ChassisHealth.Sensor> watched) {
    if (result.timedOut()) {
      return "ipmitool did not finish in "
          + deadline.toMillis() / 1000.0
          + " s. Allow it more time, or reset the BMC.";
    }
    if (result.exitCode() != 0 || result.outputCut()) {
      return "ipmitool failed with exit code %d: %s. %s"
          .formatted(result.exitCode(), lastLines(result.errors()), remedy(result.errors()));
    }
    if (listed.isEmpty()) {
      return "ipmitool listed no sensors. " + remedy(result.errors());
    }
    if (watched.stream()
        .allMatch(sensor -> sensor.presence() == ChassisHealth.Presence.NO_READING)) {
      return "The BMC has no reading for any power supply or fan. If an enclosure holds them, watch"
          + " them there and turn IPMI off here.";
    }
    return null;
  }

  /** With {@code -v} the cause comes after a good deal of chatter. */
  private static String lastLines(String errors) {
    List<String> lines = errors.lines().filter(line -> !line.isBlank()).toList();
    List<String> last = lines.subList(Math.max(0, lines.size() - ERROR_LINES), lines.size());
    return last.isEmpty() ? "no message" : Text.oneLine(String.join("; ", last), ERROR_LIMIT);
  }

  private static String remedy(String errors) {
    String arguments = String.join(" ", ARGUMENTS);
    if (errors.contains("sudo")) {
      return "Let this user run 'ipmitool " + arguments + "' through sudo without a password.";
    }
    if (errors.contains("Could not open device")) {
      return "Load the modules ipmi_si and ipmi_devintf, and let this user open /dev/ipmi0 or run"
          + " ipmitool through sudo.";
    }
    return "Check that the BMC answers 'ipmitool " + arguments + "' for this user.";
  }

  private static ChassisHealth unread(String problem) {
    return new ChassisHealth(List.of(), problem);
  }
}
