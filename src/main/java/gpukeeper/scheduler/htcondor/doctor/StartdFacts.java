package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.scheduler.htcondor.ClassAd;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one look at a running startd found. The checks read nothing else.
 *
 * @param now Unix time
 * @param uptime of the startd
 * @param knobs the configuration that the startd runs with
 * @param files the configuration on disk, as a startd would read it
 * @param starterKnobs the same, as the next job's starter will
 * @param cron by the job's name
 */
record StartdFacts(
    long now,
    Duration uptime,
    ClassAd knobs,
    ClassAd files,
    ClassAd starterKnobs,
    List<ClassAd> slots,
    Answer collector,
    Map<String, CronState> cron,
    Handover handover,
    ConfigOrder order) {

  private static final Pattern VERSION = Pattern.compile("\\d{1,4}\\.\\d+\\.\\d+");

  /**
   * A cron job on this machine.
   *
   * @param obstacle why the condor user cannot run its program
   * @param condition what its {@code CONDITION} comes to
   * @param age of its process, if it has one
   */
  record CronState(
      @Nullable AccessProblem obstacle, String condition, Life life, @Nullable Duration age) {}

  enum Life {
    RUNS,
    /** The stock program's answer to any error. */
    SLEEPS_FOR_GOOD,
    ABSENT,
    /** This user cannot see the startd's processes. */
    HIDDEN
  }

  /**
   * The files through which the daemon and the cron jobs talk.
   *
   * @param snapshot null if there is no file that can be read
   * @param obstacle why the condor user cannot read it
   * @param strayFolder a cron job's run folder that is not the daemon's
   * @param slotsError why the watcher cannot name the jobs
   * @param daemonFollows whether the daemon has found the watcher
   * @param ourHooks those of the starter's hooks that are ours, or call ours
   */
  record Handover(
      @Nullable ClassAd snapshot,
      Duration snapshotAge,
      @Nullable AccessProblem obstacle,
      @Nullable String strayFolder,
      @Nullable String slotsError,
      boolean daemonFollows,
      Set<Hook> ourHooks) {}

  /** The starter's hooks that gpukeeper sets. */
  enum Hook {
    JOB_EXIT,
    PREPARE_JOB,
    PREPARE_JOB_BEFORE_TRANSFER
  }

  boolean setUp() {
    return CronJob.isSetUp(knobs);
  }

  CronState state(CronJob job) {
    return cron.getOrDefault(job.name(), new CronState(null, "true", Life.HIDDEN, null));
  }

  /** Whether its {@code CONDITION} lets the startd start it. */
  boolean isOn(CronJob job) {
    return state(job).condition().equals("true");
  }

  /** Whether it should have a process all the time, and has none. */
  boolean isStopped(CronJob job) {
    return job.value("MODE").equalsIgnoreCase("WaitForExit") && state(job).life() == Life.ABSENT;
  }

  ClassAd firstSlot() {
    return slots.get(0);
  }

  String version() {
    Matcher found = VERSION.matcher(firstSlot().raw("CondorVersion"));
    return found.find() ? found.group() : "0.0.0";
  }

  boolean isAtLeast(String release) {
    return Arrays.compare(numbers(version()), numbers(release)) >= 0;
  }

  private static double[] numbers(String release) {
    return Stream.of(release.split("\\.", -1)).mapToDouble(Double::parseDouble).toArray();
  }

  /** Whether the saved text is from before it included the package's own file. */
  boolean hasEarlierText() {
    return knobs.raw("GPUKEEPER_RUN_DIR_ARGUMENT").isEmpty();
  }

  /** In seconds. */
  long updateInterval() {
    return knobs.hasNumber("UPDATE_INTERVAL") ? (long) knobs.number("UPDATE_INTERVAL") : 300;
  }

  /** {@code hook}, {@code sandbox} or {@code off}. */
  String route() {
    return knobs.raw("GPUKEEPER_UPDATE_AD");
  }

  /** The knob that names this hook for a job that has no hook keyword of its own. */
  static String hookKnob(Hook hook, ClassAd starterKnobs) {
    String keyword = starterKnobs.raw("STARTER_JOB_HOOK_KEYWORD");
    return (keyword.isEmpty() ? starterKnobs.raw("STARTER_DEFAULT_JOB_HOOK_KEYWORD") : keyword)
        + "_HOOK_"
        + hook;
  }
}
