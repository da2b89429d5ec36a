package gpukeeper.scheduler.htcondor.fence;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Collectors;

/** The copy of a job's ad in its sandbox. The job's user can write there. */
record JobAd(ClassAd ad) {
  /** True for a job that leaves the queue or is held. */
  static final String ENDS =
      "InteractiveJob =?= true || PeriodicRemove =?= true || PeriodicHold =?= true";

  /** True for a job that no slot can match. Without a slot it says something only if it changes. */
  static final String UNMATCHABLE = "Requirements =?= false";

  /** Empty if there is none. */
  static Optional<JobAd> of(RunningJob job) {
    try {
      byte[] text = SafeFiles.read(Path.of("/proc/" + job.starter().pid() + "/cwd/.job.ad"));
      return Optional.of(new JobAd(new ClassAd(new String(text, UTF_8))));
    } catch (IOException none) {
      return Optional.empty();
    }
  }

  /** This one included, which the ad does not count yet. */
  long starts() {
    return count("NumJobStarts") + 1;
  }

  /** Three ads: as the job was matched, as it would wait after an eviction, and as it would run. */
  String beforeAndAfter() {
    String before =
        ad.names(".*").stream()
            .map(name -> name + " = " + ad.raw(name) + "\n")
            .collect(Collectors.joining());
    String after =
        """
        JobStatus = %s
        LastJobStatus = %s
        NumJobStarts = %s
        NumVacates = %s
        EnteredCurrentStatus = time()
        """;
    long vacates = count("NumVacates") + 1;
    return String.join(
        "\n",
        before,
        before + after.formatted(1, 2, starts(), vacates),
        before + after.formatted(2, 1, starts() + 1, vacates));
  }

  /** From {@link #ENDS} and {@link #UNMATCHABLE} in the three ads. Garbage spares no job. */
  static boolean isRequeued(String values) {
    return !values.matches("(.+\n){1,2}true \\w+\n(.+\n)?|\\w+ false\n\\w+ true\n.+\n");
  }

  private long count(String name) {
    return ad.hasNumber(name) ? (long) ad.number(name) : 0;
  }
}
