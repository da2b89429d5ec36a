package gpukeeper.scheduler.htcondor;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * This node's startd. It is asked directly, since the collector may be down and its copy is old.
 *
 * @param programs gives what a command printed, or throws in its caller's own terms
 */
public record Startd(String address, Function<List<String>, String> programs) {
  public static final String CONFIG_VAL = "condor_config_val";
  public static final String STATUS = "condor_status";
  public static final String ADDRESS_FILE = "STARTD_ADDRESS_FILE";

  /** The file outlives a crash, so no startd need be at that address. */
  public static Startd at(Path addressFile, Function<List<String>, String> programs)
      throws IOException {
    return new String(SafeFiles.read(addressFile), StandardCharsets.UTF_8)
        .lines()
        .findFirst()
        .filter(line -> line.matches("<[!-~]+>"))
        .map(address -> new Startd(address, programs))
        .orElseThrow(() -> new IOException(addressFile + " holds no address"));
  }

  public Optional<Long> pid() {
    return Optional.of(ask(CONFIG_VAL, "-address", address, "-startd", "PID").strip())
        .filter(digits -> digits.matches("\\d{1,10}"))
        .map(Long::valueOf);
  }

  /** That part of the configuration it runs with whose names match. */
  public ClassAd knobs(String pattern) {
    return ClassAd.knobs(
        ask(CONFIG_VAL, "-address", address, "-startd", "-dump", "-expand", pattern), "STARTD");
  }

  public List<ClassAd> slots(String constraint) {
    return ClassAd.all(ask(STATUS, "-direct", address, "-long", "-constraint", constraint));
  }

  /** Only these attributes, since the whole ads of a large node run to megabytes. */
  public List<ClassAd> allSlots(String attributes) {
    return ClassAd.all(ask(STATUS, "-direct", address, "-long", "-attributes", attributes));
  }

  /** What an expression comes to in the first slot. */
  public Optional<String> evaluate(String expression) {
    return ask(STATUS, "-direct", address, "-af", expression).lines().findFirst();
  }

  private String ask(String... command) {
    return programs.apply(List.of(command));
  }
}
