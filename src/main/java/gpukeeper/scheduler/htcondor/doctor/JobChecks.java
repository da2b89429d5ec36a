package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.jobs.JobUsage;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.doctor.JobSearch.Found;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One job's record.
 *
 * @param facts null if no startd answers here
 */
record JobChecks(
    String job, @Nullable StartdFacts facts, DoctorContext context, DoctorReport report) {
  static final String JOB = "job";
  private static final String HISTORY = "history";
  private static final String ATTRIBUTE = "attribute";

  private static final String OLD_NAME = "GPUsUsage";
  private static final String NEW_NAME = "GPUsAverageUsage";
  private static final String COVERAGE = "GPUsCoverageUsage";

  static final List<String> FIGURES =
      List.of(
          OLD_NAME,
          NEW_NAME,
          "GPUsMemoryUsage",
          "GPUsEnergyUsage",
          "GPUsMeanPowerUsage",
          "GPUsPeakPowerUsage",
          COVERAGE);

  void examine(Found found) {
    ClassAd ad = found.ad();
    if (ad == null) {
      notFound(found.problem());
    } else if (!(ad.number("RequestGPUs") > 0) && ad.ids("AssignedGPUs").isEmpty()) {
      report.broken(
          JOB,
          "Job " + job + " asked for no GPU, so none is measured for it.",
          "Put `request_gpus = 1` in its submit description.");
    } else if (found.queued()) {
      report.note(
          JOB,
          "Job " + job + " is still in the queue, " + status(ad) + ", so it has no history yet.",
          "Ask again when it has ended. While it runs, `gpukeeper jobs` on its node shows it.");
    } else if (node(ad).isEmpty()) {
      report.note(JOB, "Job " + job + " left the queue without having run.", null);
    } else {
      report.ok(JOB, "Job " + job + " ran on " + node(ad) + ".");
      examineHistory(ad);
    }
  }

  boolean ranHere(ClassAd ad) {
    return facts != null && node(ad).equalsIgnoreCase(facts.firstSlot().string("Machine"));
  }

  private void notFound(@Nullable String problem) {
    if (problem != null) {
      report.broken(
          JOB,
          "The schedd cannot be asked for job " + job + " (" + problem + ").",
          "Start the schedd, or run doctor on the machine where the job was submitted."
              + ownRecord());
    } else {
      report.broken(
          JOB,
          "Job " + job + " is in neither the queue nor the history.",
          "Check the id. If it is right, the history has rotated: raise MAX_HISTORY_LOG."
              + ownRecord());
    }
  }

  private void examineHistory(ClassAd ad) {
    if (ad.number("GPUsAttemptUsage") < ad.number("JobCurrentStartDate")) {
      report.broken(
          HISTORY,
          "Its last attempt ran without gpukeeper, or with an earlier version's text.",
          "`condor_history -epochs %s` has the earlier attempts. Run `gpukeeper doctor` on %s."
              .formatted(job, node(ad)));
      return;
    }
    boolean measured = ad.hasNumber(OLD_NAME) || ad.hasNumber(NEW_NAME);
    // The stock monitor also leaves 0.0 in a job that it had no time for.
    boolean doubtful =
        !ad.hasNumber(COVERAGE) && ad.number(usageName(ad)) == 0 && endedBeforeUpdate(ad);
    if (measured && !doubtful && !(ad.number(COVERAGE) < 1)) {
      report.ok(HISTORY, "It has " + figures(ad) + ".");
    } else if (facts == null || !ranHere(ad)) {
      report.broken(
          HISTORY,
          "It has "
              + (measured ? "only a part of its" : "no")
              + " usage. The cause is on "
              + node(ad)
              + ".",
          "Run `gpukeeper doctor " + job + "` on " + node(ad) + ", with its startd up.");
    } else if (ad.hasNumber(COVERAGE) || !runs().isEmpty()) {
      explainOurs(ad, facts, measured);
    } else {
      explainWithoutRecord(ad, facts);
    }
    if (measured) {
      examineAttribute(ad);
    }
  }

  private void explainOurs(ClassAd ad, StartdFacts here, boolean measured) {
    String extent =
        measured
            ? "Its figures cover only " + (int) (ad.number(COVERAGE) * 100) + " % of its time"
            : "It has no usage";
    String keyword = ad.string("HookKeyword");
    // The job has ended, so a record without an end is from before the daemon last looked.
    boolean open = runs().stream().anyMatch(run -> run.end() == null);
    boolean seen = !open && !runs().isEmpty() && runs().stream().allMatch(JobUsage::complete);
    if (open && context.daemonRuns()) {
      report.broken(
          HISTORY,
          extent + ", and gpukeeper has yet to close its own record of it.",
          "Ask again in a few seconds, for the cause.");
    } else if (!seen) {
      report.broken(
          HISTORY,
          extent + ": gpukeeper was down, detached or without its GPUs for the rest.",
          "What was not measured is lost. `journalctl -u gpukeeper` and `gpukeeper history` show"
              + " why.");
    } else if (runs().stream().allMatch(run -> run.usage() == null)) {
      report.broken(
          HISTORY,
          extent + ": its GPUs give no utilisation, as in MIG mode.",
          "Query GPUsMemoryUsage or GPUsEnergyUsage instead." + ownRecord());
    } else if (here.route().equals("hook") && !keyword.isEmpty()) {
      report.broken(
          HISTORY,
          extent + ": its own HookKeyword, " + keyword + ", displaced gpukeeper's exit hook.",
          "If that keyword has no _HOOK_JOB_EXIT, give it gpukeeper's. Otherwise "
              + Advice.callOurHook(context)
              + ownRecord());
    } else if (here.route().matches("hook|sandbox")) {
      report.broken(
          HISTORY,
          extent + ": gpukeeper saw all of it, but its last figures did not reach the starter.",
          "Mend any link above, or see the StarterLog of its slot." + ownRecord());
    } else {
      report.broken(
          HISTORY,
          extent + ": it ended before its slot's next update of the collector.",
          "Use `gpukeeper setup htcondor --update-ad on`, or lower UPDATE_INTERVAL." + ownRecord());
    }
  }

  private void explainWithoutRecord(ClassAd ad, StartdFacts here) {
    if (here.setUp()) {
      report.broken(
          HISTORY,
          "It has no usage and no mark of gpukeeper: it ran before gpukeeper was set up here.",
          "What was not measured is lost. Run another job, and ask about that one.");
    } else if (endedBeforeUpdate(ad)) {
      report.broken(
          HISTORY,
          ("It ran for %d s. A monitor's figures reach a job only with an update of the collector,"
                  + " and those are up to %d s apart.")
              .formatted((long) ad.number("RemoteWallClockTime"), here.updateInterval()),
          Advice.setUp(context) + " Or lower UPDATE_INTERVAL, which loads the collector.");
    } else {
      report.broken(
          HISTORY,
          "It has no usage: no monitor reported on its GPUs while it ran.",
          "Mend any link above, run another job, and ask about that one.");
    }
  }

  private void examineAttribute(ClassAd ad) {
    String asked = context.attribute();
    String present = usageName(ad);
    String renamed = "HTCondor 8.9.4 renamed " + OLD_NAME + " to " + NEW_NAME + ".";
    String query = "Query `condor_history " + job + " -af " + present + "`.";
    if (asked == null) {
      if (!ad.hasNumber(OLD_NAME) || !ad.hasNumber(NEW_NAME)) {
        report.note(ATTRIBUTE, renamed + " This job has only " + present + ".", query);
      }
    } else if (!ad.raw(asked).matches("|undefined|error")) {
      report.ok(ATTRIBUTE, asked + " is " + ad.raw(asked) + ".");
    } else if (asked.equalsIgnoreCase(OLD_NAME) || asked.equalsIgnoreCase(NEW_NAME)) {
      report.broken(
          ATTRIBUTE,
          "The job has no " + asked + ": " + renamed,
          query + " gpukeeper writes both names.");
    } else if (FIGURES.stream().anyMatch(asked::equalsIgnoreCase) && !ad.hasNumber(COVERAGE)) {
      report.broken(
          ATTRIBUTE, "The job's monitor did not write " + asked + ".", Advice.setUp(context));
    } else {
      report.broken(
          ATTRIBUTE, "The job has no " + asked + ".", "Query one of these: " + figures(ad) + ".");
    }
  }

  private boolean endedBeforeUpdate(ClassAd ad) {
    return facts != null && ad.number("RemoteWallClockTime") < (double) facts.updateInterval();
  }

  private List<JobUsage> runs() {
    return context.runs().stream().filter(run -> run.id().equals(job)).toList();
  }

  private String ownRecord() {
    return runs().isEmpty() ? "" : " `gpukeeper jobs` has this job's figures.";
  }

  private static String usageName(ClassAd ad) {
    return ad.hasNumber(NEW_NAME) ? NEW_NAME : OLD_NAME;
  }

  private static String figures(ClassAd ad) {
    return FIGURES.stream()
        .filter(ad::hasNumber)
        .map(name -> name + " = " + ad.raw(name))
        .collect(Collectors.joining(", "));
  }

  private static String node(ClassAd ad) {
    String slot = ad.string(ad.string("RemoteHost").isEmpty() ? "LastRemoteHost" : "RemoteHost");
    return slot.substring(slot.lastIndexOf('@') + 1);
  }

  private static String status(ClassAd ad) {
    return switch (ad.raw("JobStatus")) {
      case "1" -> "waiting for a slot";
      case "2" -> "running on " + node(ad);
      case "5" -> "held";
      case "7" -> "suspended";
      default -> "about to leave";
    };
  }
}
