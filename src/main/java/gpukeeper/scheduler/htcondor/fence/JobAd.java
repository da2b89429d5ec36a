package gpukeeper.scheduler.htcondor.fence;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.host.ProcessTable;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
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
  static Optional<JobAd> of(long startd, Slot slot) {
    ProcessTable processes = new ProcessTable(Path.of("/"));
    String name = slot.name().split("@", 2)[0];
    for (ProcessTable.Entry starter :
        processes.search(each -> each.parent() == startd && each.name().equals("condor_starter"))) {
      List<String> words = processes.arguments(starter.pid());
      // The only slot of a startd goes unnamed.
      if (words.contains(name) || !words.contains("-a")) {
        try {
          byte[] text = SafeFiles.read(Path.of("/proc/" + starter.pid() + "/cwd/.job.ad"));
          return Optional.of(new JobAd(new ClassAd(new String(text, UTF_8))));
        } catch (IOException none) {
          return Optional.empty();
        }
      }
    }
    return Optional.empty();
  }

  /** Two ads: as the job was matched, and as it would wait in the queue after an eviction. */
  String beforeAndAfter() {
    String before =
        ad.names(".*").stream()
            .map(name -> name + " = " + ad.raw(name) + "\n")
            .collect(Collectors.joining());
    return before
        + "\n"
        + before
        + "JobStatus = 1\nLastJobStatus = 2\nEnteredCurrentStatus = time()\n"
        + oneMore("NumJobStarts")
        + oneMore("NumVacates");
  }

  /** From {@link #ENDS} and {@link #UNMATCHABLE} in the two ads. Garbage spares no job. */
  static boolean isRequeued(String values) {
    return !values.matches("\\w+ \\w+\ntrue \\w+\n|\\w+ false\n\\w+ true\n");
  }

  private String oneMore(String count) {
    return count + " = " + (ad.hasNumber(count) ? (long) ad.number(count) + 1 : 1) + "\n";
  }
}
