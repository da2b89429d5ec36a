package gpukeeper.cli;

import gpukeeper.doctor.Checkup;
import gpukeeper.doctor.NodeDoctor;
import gpukeeper.doctor.Patient;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.gpu.Table;
import gpukeeper.gpu.Text;
import gpukeeper.htcondor.doctor.CondorDoctor;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobUsage;
import gpukeeper.node.Report;
import gpukeeper.slurm.doctor.SlurmDoctor;
import gpukeeper.store.Json;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "doctor",
    description =
        "Say why a reading or a job's usage is missing, and the fix. Exits 1 if a link is broken.")
final class DoctorCommand extends Subcommand {
  private record Answer(boolean sound, List<String> brokenLinks, List<Checkup.Step> steps) {}

  @Parameters(
      arity = "0..1",
      paramLabel = "JOB",
      description = "Follow the chain on to this job's record.")
  @Nullable String job;

  @Option(names = "--job", paramLabel = "JOB", description = "The same.")
  @Nullable String jobOption;

  @Option(
      names = "--attribute",
      paramLabel = "NAME",
      description = "The attribute that your query of HTCondor's history uses.")
  @Nullable String attribute;

  @Option(
      names = "--scheduler",
      paramLabel = "NAME",
      description = "Check only this scheduler. Default: those whose programs are on PATH.")
  @Nullable String scheduler;

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  DoctorCommand() {
    super(SOURCES);
  }

  private static List<SchedulerDoctor> specialists(Site site) {
    return List.of(new CondorDoctor(), new SlurmDoctor(SlurmSetup.of(site)));
  }

  @Override
  int run(Site site, PrintWriter out) {
    String id = job != null ? job : jobOption;
    if (id != null && !id.matches("\\d{1,10}([._+]\\d{1,10})?")) {
      throw new Failure(
          Failure.USAGE,
          "'"
              + Text.oneLine(id, 100)
              + "' is not a job id. Write one such as 1234.0 for HTCondor, or 1234 or 1234_5 for"
              + " Slurm.");
    }
    if (attribute != null && !attribute.matches("[A-Za-z_]\\w{0,99}")) {
      throw new Failure(Failure.USAGE, "--attribute takes one name, such as GPUsUsage.");
    }
    List<SchedulerDoctor> doctors = chosen(site);
    Checkup checkup = new Checkup();
    Patient patient = examineNode(site, id, doctors, checkup);
    for (SchedulerDoctor doctor : doctors) {
      if (doctor.installed()) {
        doctor.examine(patient, checkup);
      } else {
        checkup.broken(
            "scheduler",
            "The programs of " + doctor.name() + " are not on PATH, or have no configuration.",
            "Add their folder to PATH. For Slurm, SLURM_CONF names its file.");
      }
    }
    if (doctors.isEmpty()) {
      checkup.note(
          "scheduler", "No scheduler's programs are on PATH, so the chain ends here.", null);
    }
    print(checkup, out);
    return checkup.brokenLinks().isEmpty() ? 0 : Failure.GENERAL;
  }

  private List<SchedulerDoctor> chosen(Site site) {
    List<SchedulerDoctor> chosen =
        specialists(site).stream()
            .filter(
                doctor -> scheduler == null ? doctor.installed() : doctor.name().equals(scheduler))
            .toList();
    if (scheduler != null && chosen.isEmpty()) {
      throw new Failure(
          Failure.USAGE,
          "--scheduler takes one of "
              + specialists(site).stream().map(SchedulerDoctor::name).toList()
              + ".");
    }
    return chosen;
  }

  private Patient examineNode(
      Site site, @Nullable String id, List<SchedulerDoctor> doctors, Checkup checkup) {
    DaemonView daemon = new DaemonView(site.runFolder);
    Optional<Report> running = daemon.await(Report::ready, Duration.ofSeconds(10));
    Report node =
        running.orElseGet(() -> Report.of(Look.at(site.nodeSetup(site.demoWanted(), false))));
    NodeDoctor.examineDriver(node, checkup);
    try {
      daemon.report();
      checkup.ok("daemon", "It runs, and reports to " + site.runFolder.path() + ".");
    } catch (Failure none) {
      if (doctors.isEmpty() || doctors.stream().anyMatch(SchedulerDoctor::needsDaemon)) {
        checkup.broken(
            "daemon",
            String.valueOf(none.getMessage()),
            "Run `systemctl restart gpukeeper`, or give doctor the daemon's --run-dir.");
      } else {
        checkup.note("daemon", "None reports here, and the scheduler uses another monitor.", null);
      }
    }
    NodeDoctor.examineGpus(node, checkup);
    List<JobUsage> runs =
        id == null
            ? List.of()
            : new JobFiles(site.recordsFolder(site.inDemo()))
                .read(Integer.MAX_VALUE, this::warn)
                .runsOf(id);
    return new Patient(node, running.isPresent(), Site.home(), site.runFolder, id, runs, attribute);
  }

  private void print(Checkup checkup, PrintWriter out) {
    List<String> broken = checkup.brokenLinks();
    if (json) {
      out.println(Json.whole(new Answer(broken.isEmpty(), broken, checkup.steps())));
      return;
    }
    Table table = new Table();
    for (Checkup.Step step : checkup.steps()) {
      table.row(
          step.state() == Checkup.State.BROKEN ? "BROKEN" : Text.word(step.state()),
          step.link(),
          step.finding());
      if (step.fix() != null) {
        table.row("", "", "Fix: " + step.fix());
      }
    }
    table.print(out, "");
    out.println();
    out.println(
        broken.isEmpty()
            ? "The chain is whole."
            : "The first broken link is: " + broken.get(0) + ".");
  }
}
