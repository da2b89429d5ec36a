package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.ConfigFiles;
import gpukeeper.scheduler.htcondor.Slot;
import gpukeeper.scheduler.htcondor.Startd;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The commands of a pass, each with the remedy for its failure. */
final class FenceCommands {
  private static final Duration DEADLINE = Duration.ofSeconds(10);

  private static final Duration AT_ONCE = Duration.ofSeconds(2);

  /** A startd answers only when it has found its GPUs. */
  private static final Duration START_UP = Duration.ofSeconds(20);

  private static final String SILENT =
      "See the StartLog, and that ALLOW_READ lets this node's root ask its own startd.";
  private static final String DENIED =
      "Run enforce as root, and see that ALLOW_ADMINISTRATOR lets this node's root in.";
  private static final String OCCUPANCY =
      "Name,State,Activity,NumCODClaims,PartitionableSlot,AssignedGPUs,TotalSlotGPUs,Draining,"
          + "DrainReason,Requirements,Start,"
          + Slot.LIMITS;
  private static final Pattern OVERRIDE =
      Pattern.compile(
          "(?im)^((?:STARTD\\.)?SLOT_TYPE_\\d+_START|STARTD\\.(?:START|"
              + FenceFile.OFFLINE
              + ")) *=");

  private final Actions actions;
  private final ConfigFiles config;
  private @Nullable Path addressFile;

  FenceCommands(Actions actions) {
    this.actions = actions;
    config = new ConfigFiles(actions, "STARTD");
  }

  /** As a startd would read it from the files now. Empty if it is not defined. */
  String value(String knob) {
    return config.value(knob);
  }

  /** The folder whose files are read last. */
  Path lastFolder() {
    return config
        .lastFolder()
        .orElseThrow(
            () ->
                new EnforceException(
                    "HTCondor has no LOCAL_CONFIG_DIR for the fence's file. Set one, or set"
                        + " enforce.htcondor-file and load that file with `include ifexist`."));
  }

  /** The knobs that the startd prefers to those which the fence extends. */
  List<String> overrides() {
    return OVERRIDE
        .matcher(output(List.of(Startd.CONFIG_VAL, "-dump", "START"), ConfigFiles.MALFORMED))
        .results()
        .map(found -> found.group(1).toUpperCase(Locale.ROOT))
        .distinct()
        .sorted()
        .toList();
  }

  /** Fails unless HTCondor's own parser takes the file. */
  void check(Path draft) {
    List<String> command = List.of(Startd.CONFIG_VAL, "-subsystem", "STARTD", FenceFile.START);
    Actions.outputOf(
        command,
        actions.ask(command, DEADLINE, Map.of("CONDOR_CONFIG", draft.toString())),
        "This HTCondor does not take the fence's file, so it was not installed. Please report"
            + " this, with the output of condor_version.");
  }

  void reconfigure() {
    actions.change(List.of("condor_reconfig", "-daemon", "startd"), DEADLINE, DENIED);
  }

  void restartPeacefully() {
    actions.change(List.of("condor_restart", "-peaceful", "-daemon", "startd"), DEADLINE, DENIED);
  }

  /**
   * Why the startd is down or on its way there, if someone wants that. One that the master tries to
   * start in vain, as for a GPU that is gone, is nobody's wish.
   */
  Optional<String> whyOff(boolean startdRuns) {
    String state = master().string("STARTD");
    if (state.isEmpty()) {
      return startdRuns ? Optional.empty() : Optional.of("HTCondor is not running");
    }
    return state.matches("Hold.*|Shutdown.*")
        ? Optional.of("the startd has been turned off")
        : Optional.empty();
  }

  /** Empty if no master answers. */
  private ClassAd master() {
    return new ClassAd(actions.ask(List.of("condor_who", "-quick"), DEADLINE).output());
  }

  /** The startd stands in for the collector, whose copy is old and on 23.9 finds no slot. */
  void vacate(String constraint, boolean fast) {
    List<String> command = new ArrayList<>(List.of("condor_vacate", fast ? "-fast" : "-graceful"));
    command.addAll(List.of("-pool", startd().address(), "-constraint", constraint));
    actions.change(command, DEADLINE, DENIED);
  }

  /** An evicted job runs again, unless its own ad says otherwise. */
  boolean isRequeued(JobAd job) {
    try {
      Path ads = Files.createTempFile("gpukeeper-job", ".ad");
      try {
        Files.writeString(ads, job.beforeAndAfter());
        List<String> command =
            List.of(Startd.STATUS, "-ads", ads.toString(), "-af", JobAd.ENDS, JobAd.UNMATCHABLE);
        return JobAd.isRequeued(actions.ask(command, DEADLINE).output());
      } finally {
        Files.delete(ads);
      }
    } catch (IOException e) {
      throw new EnforceException(
          "Cannot tell whether a job may be requeued (" + SafeFiles.explain(e) + ").",
          "Make room in the folder for temporary files.");
    }
  }

  List<Slot> slotsWhere(String constraint) {
    return startd().slots(constraint).stream().map(Slot::new).toList();
  }

  /** Also those without a GPU, with no more than it takes to tell who may use them. */
  List<Slot> allSlots() {
    return startd().allSlots(OCCUPANCY).stream().map(Slot::new).toList();
  }

  /** Null if no startd runs. Fails if one runs and does not answer. */
  @Nullable Slots slots() {
    long deadline = System.nanoTime() + START_UP.toNanos();
    // A tool would go on trying the address of a startd that has crashed.
    while (running("condor_startd").findAny().isPresent()) {
      try {
        return ask();
      } catch (EnforceException notYet) {
        if (System.nanoTime() - deadline > 0) {
          throw notYet;
        }
        Threads.pause(Duration.ofMillis(500));
      }
    }
    return null;
  }

  /**
   * As {@link #slots}, for a node whose file drains it. A startd that has never got ready counts as
   * none then: it waits for a driver that hangs, which only the next remedy can end.
   */
  @Nullable Slots slotsOfDrained() {
    Instant longAgo = Instant.now().minus(START_UP);
    if (running("condor_startd").anyMatch(it -> it.startInstant().orElse(longAgo).isBefore(longAgo))
        && running("condor_starter").findAny().isEmpty()) {
      ClassAd master = master();
      boolean unready =
          !master.string("STARTD").isEmpty() && !master.string("STARTD_State").equals("Ready");
      if (unready && !answersAtOnce()) {
        return null;
      }
    }
    return slots();
  }

  /** Briefly, since a step of healing takes a dozen looks. */
  private boolean answersAtOnce() {
    try {
      return Startd.at(addressFile(), command -> actions.ask(command, AT_ONCE).output())
          .pid()
          .isPresent();
    } catch (IOException noAddressYet) {
      return false;
    }
  }

  private Slots ask() {
    Startd startd = startd();
    String noPid = "The startd does not tell its process id. " + SILENT;
    return new Slots(
        startd.pid().orElseThrow(() -> new EnforceException(noPid)),
        startd.slots(
            "isString(AssignedGPUs) || TotalSlotGPUs > 0 || PartitionableSlot"
                + " || (SlotID == 1 && DynamicSlot =!= true)"));
  }

  Path addressFile() {
    if (addressFile == null) {
      addressFile = Path.of(value(Startd.ADDRESS_FILE));
    }
    return addressFile;
  }

  private Startd startd() {
    try {
      return Startd.at(addressFile(), command -> output(command, SILENT));
    } catch (IOException e) {
      throw new EnforceException(
          "A startd runs, but its address cannot be read ("
              + SafeFiles.explain(e)
              + "). Check that CONDOR_CONFIG is the startd's, and STARTD_ADDRESS_FILE in it.");
    }
  }

  private String output(List<String> command, String remedy) {
    return Actions.outputOf(command, actions.ask(command, DEADLINE), remedy);
  }

  /** After an upgrade the kernel calls the program {@code condor_startd (deleted)}. */
  private static Stream<ProcessHandle.Info> running(String program) {
    return ProcessHandle.allProcesses()
        .map(ProcessHandle::info)
        .filter(it -> it.command().orElse("").matches("(.*/)?" + program + "( \\(deleted\\))?"));
  }
}
