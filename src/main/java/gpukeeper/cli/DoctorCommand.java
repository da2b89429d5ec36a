package gpukeeper.cli;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.daemon.Schedulers;
import gpukeeper.doctor.CareChecks;
import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.doctor.NodeDoctor;
import gpukeeper.doctor.PushChecks;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.doctor.StateChecks;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.enforce.heal.HealSettings;
import gpukeeper.installation.Installation;
import gpukeeper.installation.OneShotScan;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobQuery;
import gpukeeper.jobs.JobUsage;
import gpukeeper.ledger.Ledger;
import gpukeeper.maintenance.MaintenanceSettings;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "doctor",
    description =
        "Say why a reading or a job's usage is missing, and the fix. Exits 1 if a link is broken.")
final class DoctorCommand extends Subcommand {
  /** The latest ones of a cluster or an array, as many as fit the heap with ease. */
  private static final int MOST_RUNS = 5000;

  private record Answer(boolean sound, List<String> brokenLinks, List<DoctorReport.Step> steps) {}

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
      description = "Check only this scheduler. Default: those that are found on this node.")
  @Nullable String scheduler;

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  DoctorCommand() {
    super(SOURCES);
  }

  @Override
  int run(Installation installation, PrintWriter out) {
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
    Map<String, SchedulerDoctor> doctors = chosen(installation);
    DoctorReport report = new DoctorReport();
    DoctorContext context = examineNode(installation, id, doctors.values(), report);
    for (var doctor : doctors.entrySet()) {
      if (doctor.getValue().installed() || !doctor.getValue().needsPrograms()) {
        doctor.getValue().examine(context, report);
      } else {
        report.broken(
            "scheduler",
            "The programs of " + doctor.getKey() + " are not on PATH, or have no configuration.",
            "Add their folder to PATH. For Slurm, SLURM_CONF names its file.");
      }
    }
    if (!installation.inDemo()) {
      examineCare(installation.settings, report);
    }
    if (doctors.isEmpty()) {
      report.note(
          "scheduler", "No scheduler's programs are on PATH, so the chain ends here.", null);
    }
    print(report, out);
    return report.brokenLinks().isEmpty() ? 0 : Failure.GENERAL;
  }

  private static void examineCare(Settings settings, DoctorReport report) {
    Optional<String> heal =
        Schedulers.ALL.stream()
            .flatMap(scheduler -> scheduler.healing().stream())
            .map(HealSettings::enabled)
            .filter(settings::get)
            .map(Setting::key)
            .findFirst();
    (settings.get(Setting.TEST_GATE) ? Optional.of(Setting.TEST_GATE.key()) : heal)
        .ifPresent(
            key ->
                CareChecks.examineTest(
                    key, settings.given(MaintenanceSettings.TEST_COMMAND), report));
    heal.ifPresent(key -> CareChecks.examineHealing(key, report));
    settings
        .given(EnforceSettings.ON_CHANGE)
        .ifPresent(words -> CareChecks.examineOnChange(words, report));
  }

  private Map<String, SchedulerDoctor> chosen(Installation installation) {
    Map<String, SchedulerDoctor> doctors = new LinkedHashMap<>();
    Schedulers.ALL.forEach(
        each -> each.doctor(installation).ifPresent(it -> doctors.put(each.name(), it)));
    if (scheduler != null && !doctors.containsKey(scheduler)) {
      throw new Failure(Failure.USAGE, "--scheduler takes one of " + doctors.keySet() + ".");
    }
    String enforced = installation.settings.get(Schedulers.ENFORCED);
    doctors
        .entrySet()
        .removeIf(
            it ->
                scheduler == null
                    ? !it.getValue().installed()
                        && (it.getValue().needsPrograms() || !it.getKey().equals(enforced))
                    : !it.getKey().equals(scheduler));
    return doctors;
  }

  private DoctorContext examineNode(
      Installation installation,
      @Nullable String id,
      Collection<SchedulerDoctor> doctors,
      DoctorReport report) {
    Report node = OneShotScan.unlessDaemonRuns(installation, installation.demoWanted(), false);
    boolean running = false;
    Optional<Consumer<DoctorReport>> inContainer =
        doctors.stream().flatMap(doctor -> doctor.withoutDaemon().stream()).findFirst();
    if (inContainer.isEmpty() || installation.daemonRuns()) {
      NodeDoctor.examineDriver(node, report);
    }
    try {
      new DaemonClient(installation.runFolder).report();
      running = true;
      report.ok("daemon", "It runs, and reports to " + installation.runFolder.path() + ".");
    } catch (Failure none) {
      if (inContainer.isPresent()) {
        inContainer.get().accept(report);
      } else if (doctors.isEmpty() || doctors.stream().anyMatch(SchedulerDoctor::needsDaemon)) {
        report.broken(
            "daemon",
            String.valueOf(none.getMessage()),
            "Run `systemctl restart gpukeeper`, or give doctor the daemon's --run-dir.");
      } else {
        report.note("daemon", "None reports here, and the scheduler uses another monitor.", null);
      }
    }
    Path records = installation.recordsFolder(installation.inDemo());
    StateChecks.examine(node, !running && Ledger.isClosedIn(records), records, report);
    NodeDoctor.examineGpus(node, running, report);
    StartChecks.daemonsWordOnWeb(node).ifPresent(word -> report.note("web", word, null));
    // Only the daemon's own container has its files.
    if (inContainer.isEmpty()) {
      StartChecks.examine(installation.settings, node, report);
    }
    if (running) {
      boolean pushes = installation.settings.given(Setting.PUSH_URL).isPresent();
      PushChecks.examine(node, installation.runFolder, pushes, report);
    }
    List<JobUsage> runs = new ArrayList<>();
    JobFiles files = new JobFiles(records, installation.runFolder.path());
    Optional<String> closed = id == null ? Optional.empty() : files.whyClosed();
    closed.ifPresent(
        why ->
            report.broken(
                "job", why, "`gpukeeper usage " + id + "` shows a job's figures to its user."));
    if (id != null && closed.isEmpty()) {
      files.visit(JobQuery.runsOf(id), this::warn, run -> runs.add(run) && runs.size() < MOST_RUNS);
    }
    return new DoctorContext(
        node,
        running,
        Installation.home(),
        installation.runFolder,
        installation.settings.get(Schedulers.ENFORCED),
        closed.isPresent() ? null : id,
        runs,
        attribute);
  }

  private void print(DoctorReport report, PrintWriter out) {
    List<String> broken = report.brokenLinks();
    if (json) {
      out.println(Json.whole(new Answer(broken.isEmpty(), broken, report.steps())));
      return;
    }
    Table table = new Table();
    for (DoctorReport.Step step : report.steps()) {
      table.row(
          step.state() == DoctorReport.State.BROKEN ? "BROKEN" : Text.word(step.state()),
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
