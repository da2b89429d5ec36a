package gpukeeper.scheduler.htcondor.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.host.ProcessTable;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Answer;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.CronState;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Handover;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Life;
import gpukeeper.scheduler.htcondor.usage.SlotsFile;
import gpukeeper.scheduler.htcondor.usage.UsageFiles;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Gathers the facts about this node's startd. It changes nothing, and runs no cron job. */
final class StartdProbe {
  /** No startd answers. The message says how that showed. */
  static final class NoStartd extends Exception {
    NoStartd(String message) {
      super(message);
    }
  }

  /** A working stock monitor wakes three times before the driver's 20 s of samples are full. */
  private static final Duration LONGEST_NAP = Duration.ofSeconds(12);

  private final DoctorContext context;
  private final String configuration;
  private final Path addressFile;
  private final ProcessTable processes = new ProcessTable(Path.of("/"));
  private final Map<String, Boolean> asleepByProcess = new HashMap<>();

  StartdProbe(DoctorContext context, String configuration) {
    this.context = context;
    this.configuration = configuration;
    this.addressFile = Path.of(Ad.knobs(configuration, "STARTD").raw("STARTD_ADDRESS_FILE"));
  }

  StartdFacts look() throws NoStartd {
    String address =
        text(addressFile)
            .flatMap(text -> text.lines().findFirst())
            .filter(line -> line.matches("<[!-~]+>"))
            .orElseThrow(() -> new NoStartd(addressFile + " holds no address"));
    Ad knobs = Ad.knobs(required(Condor.configurationAt(address)), "STARTD");
    String pid = required(Condor.ask(Condor.CONFIG_VAL, "-address", address, "-startd", "PID"));
    Optional<ProcessTable.Entry> startd =
        Optional.of(pid.strip())
            .filter(digits -> digits.matches("\\d{1,10}"))
            .flatMap(digits -> processes.read(Long.parseLong(digits)))
            .filter(process -> process.name().equals("condor_startd"));
    Map<String, CronState> cron = new HashMap<>();
    for (CronJob job :
        Stream.concat(CronJob.ours(knobs).stream(), CronJob.monitors(knobs).stream())
            .filter(CronJob::listed)
            .toList()) {
      cron.put(job.name(), state(job, address, startd));
    }
    Ad starterKnobs = Ad.knobs(configuration, "STARTER");
    Handover handover = handover(knobs, starterKnobs);
    List<Ad> slots = Ad.all(required(Condor.ask(Condor.STATUS, "-direct", address, "-long")));
    if (slots.isEmpty()) {
      throw new NoStartd("it has no slot");
    }
    Answer collector =
        Condor.ask(
            Condor.STATUS,
            "-constraint",
            "Machine == " + slots.get(0).raw("Machine"),
            "-long",
            "-attributes",
            "Name,LastHeardFrom,GpuStatsFormatVersion");
    return new StartdFacts(
        Instant.now().getEpochSecond(),
        startd.map(this::age).orElseGet(() -> age(addressFile)),
        knobs,
        Ad.knobs(configuration, "STARTD"),
        starterKnobs,
        slots,
        collector,
        cron,
        handover);
  }

  private static String required(Answer answer) throws NoStartd {
    if (answer.problem() != null) {
      throw new NoStartd(answer.problem());
    }
    return answer.text();
  }

  private CronState state(CronJob job, String address, Optional<ProcessTable.Entry> startd) {
    AccessProblem obstacle =
        job.program().isEmpty()
            ? null
            : AccessProblem.to(Path.of(job.program()), AccessProblem.RUN, addressFile);
    String condition = evaluate(job.value("CONDITION"), address);
    Optional<ProcessTable.Entry> process =
        startd.flatMap(
            parent ->
                processes
                    .search(child -> child.parent() == parent.pid() && runs(child, job))
                    .stream()
                    .findFirst());
    if (process.isEmpty()) {
      return new CronState(obstacle, condition, startd.isEmpty() ? Life.HIDDEN : Life.ABSENT, null);
    }
    boolean asleep =
        job.isStockProgram()
            && !CronJob.isSetUp(job.knobs())
            && asleepByProcess.computeIfAbsent(process.get().key(), key -> sleeps(process.get()));
    return new CronState(
        obstacle, condition, asleep ? Life.SLEEPS_FOR_GOOD : Life.RUNS, age(process.get()));
  }

  private Duration age(ProcessTable.Entry process) {
    return ProcessTable.TICK.multipliedBy(processes.now() - process.started());
  }

  private static Duration age(Path file) {
    return Duration.ofMillis(System.currentTimeMillis() - file.toFile().lastModified());
  }

  private static String evaluate(String condition, String address) {
    if (condition.isEmpty()) {
      return "true";
    }
    return Condor.ask(
            Condor.STATUS, "-direct", address, "-af", "(" + condition + ") ? true : false")
        .text()
        .lines()
        .findFirst()
        .orElse("an error");
  }

  /** A binary goes by the job's name, and a script is its interpreter's argument. */
  private boolean runs(ProcessTable.Entry process, CronJob job) {
    return processes.arguments(process.pid()).stream()
        .limit(3)
        .anyMatch(word -> word.equalsIgnoreCase(job.name()) || word.equals(job.program()));
  }

  private static boolean sleeps(ProcessTable.Entry process) {
    Optional<String> before = wakeUps(process);
    long deadline = System.nanoTime() + LONGEST_NAP.toNanos();
    while (before.isPresent() && before.equals(wakeUps(process))) {
      if (System.nanoTime() - deadline > 0) {
        return true;
      }
      Threads.pause(Duration.ofMillis(200));
    }
    return false;
  }

  private static Optional<String> wakeUps(ProcessTable.Entry process) {
    return text(Path.of("/proc/" + process.pid() + "/status"))
        .flatMap(text -> text.lines().filter(line -> line.startsWith("voluntary_")).findFirst());
  }

  private Handover handover(Ad knobs, Ad starterKnobs) {
    Path snapshot = context.runFolder().machineAd();
    List<String> watcher = new CronJob(CronJob.WATCHER, knobs).arguments();
    String hook = starterKnobs.raw(StartdFacts.exitHookKnob(starterKnobs));
    return new Handover(
        text(snapshot).map(Ad::new).orElse(null),
        age(snapshot),
        AccessProblem.to(snapshot, AccessProblem.READ, addressFile),
        strayFolders(knobs),
        watcher.size() < 2
            ? null
            : text(Path.of(watcher.get(1)))
                .map(SlotsFile::parse)
                .map(SlotsFile::error)
                .orElse(null),
        Files.exists(context.runFolder().path().resolve(UsageFiles.GPUS)),
        text(Path.of(hook)).filter(script -> script.contains("gpukeeper-job-")).isPresent());
  }

  private List<String> strayFolders(Ad knobs) {
    List<String> stray = new ArrayList<>();
    for (CronJob job : CronJob.ours(knobs)) {
      job.arguments().stream()
          .findFirst()
          .map(path -> job.name().equals(CronJob.SNAPSHOT) ? new File(path).getParent() : path)
          .filter(folder -> !stray.contains(folder) && !isRunFolder(Path.of(folder)))
          .ifPresent(stray::add);
    }
    return stray;
  }

  private boolean isRunFolder(Path folder) {
    try {
      return Files.isSameFile(folder, context.runFolder().path().toAbsolutePath());
    } catch (IOException notThere) {
      return false;
    }
  }

  private static Optional<String> text(Path file) {
    try {
      return Optional.of(new String(SafeFiles.read(file.toRealPath()), UTF_8));
    } catch (IOException unreadable) {
      return Optional.empty();
    }
  }
}
