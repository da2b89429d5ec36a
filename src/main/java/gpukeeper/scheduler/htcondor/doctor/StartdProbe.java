package gpukeeper.scheduler.htcondor.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.host.ProcessTable;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Startd;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.CronState;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Handover;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Hook;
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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gathers the facts about this node's startd. It changes nothing, and runs no cron job. */
final class StartdProbe {
  /** No startd answers. The message says how that showed. */
  static final class NoStartd extends RuntimeException {
    NoStartd(String message) {
      super(message);
    }
  }

  private static final String KNOBS =
      "STARTD_CRON_|GPUKEEPER_|_HOOK_|UPDATE_INTERVAL|MACHINE_RESOURCE_|STARTER_NESTED_SCRATCH|"
          + "LOCAL_CONFIG_|PRE_AND_POST_CMD|STARTD_JOB_ATTRS|ENFORCE_DISK_LIMITS|LVM_HIDE_MOUNT|"
          + "SLOT_TYPE_|"
          + Startd.ADDRESS_FILE;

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
    this.addressFile = Path.of(ClassAd.knobs(configuration, "STARTD").raw(Startd.ADDRESS_FILE));
  }

  static Answer configurationFiles() {
    return Answer.to(Startd.CONFIG_VAL, "-subsystem", "STARTD", "-dump", "-expand", KNOBS);
  }

  StartdFacts look() {
    Startd startd = startd();
    ClassAd knobs = startd.knobs(KNOBS);
    Optional<ProcessTable.Entry> process =
        startd.pid().flatMap(processes::read).filter(found -> found.name().equals("condor_startd"));
    Map<String, CronState> cron = new HashMap<>();
    Stream.concat(CronJob.ours(knobs).stream(), CronJob.monitors(knobs).stream())
        .filter(CronJob::listed)
        .forEach(job -> cron.put(job.name(), state(job, startd, process)));
    ClassAd starterKnobs = ClassAd.knobs(configuration, "STARTER");
    Handover handover = handover(knobs, starterKnobs);
    List<ClassAd> slots = startd.slots("true");
    if (slots.isEmpty()) {
      throw new NoStartd("it has no slot");
    }
    Answer collector =
        Answer.to(
            Startd.STATUS,
            "-constraint",
            "Machine == " + slots.get(0).raw("Machine"),
            "-long",
            "-attributes",
            "Name,LastHeardFrom,GpuStatsFormatVersion");
    return new StartdFacts(
        Instant.now().getEpochSecond(),
        process.map(this::age).orElseGet(() -> age(addressFile)),
        knobs,
        ClassAd.knobs(configuration, "STARTD"),
        starterKnobs,
        slots,
        collector,
        cron,
        handover,
        order());
  }

  private ConfigOrder order() {
    List<ConfigOrder.Source> sources =
        Answer.to(Startd.CONFIG_VAL, "-config")
            .text()
            .lines()
            .map(String::strip)
            .filter(line -> line.startsWith("/"))
            .map(path -> new ConfigOrder.Source(new File(path), text(Path.of(path)).orElse("")))
            .toList();
    return new ConfigOrder(sources, ClassAd.knobs(configuration, "STARTD"));
  }

  private Startd startd() {
    try {
      return Startd.at(addressFile.toRealPath(), StartdProbe::output);
    } catch (IOException e) {
      throw new NoStartd(addressFile + " holds no address");
    }
  }

  private static String output(List<String> command) {
    Answer answer = Answer.to(command, Answer.DEADLINE);
    if (answer.problem() != null) {
      throw new NoStartd(answer.problem());
    }
    return answer.text();
  }

  private CronState state(CronJob job, Startd startd, Optional<ProcessTable.Entry> parent) {
    AccessProblem obstacle =
        job.program().isEmpty()
            ? null
            : AccessProblem.to(Path.of(job.program()), AccessProblem.RUN, addressFile);
    String condition = evaluate(job.value("CONDITION"), startd);
    Optional<ProcessTable.Entry> process = parent.flatMap(found -> childOf(found, job));
    if (process.isEmpty()) {
      return new CronState(obstacle, condition, parent.isEmpty() ? Life.HIDDEN : Life.ABSENT, null);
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

  private static String evaluate(String condition, Startd startd) {
    try {
      return condition.isEmpty()
          ? "true"
          : startd.evaluate("(" + condition + ") ? true : false").orElse("an error");
    } catch (NoStartd malformed) {
      return "an error";
    }
  }

  /** A binary goes by the job's name, and a script is its interpreter's argument. */
  private Optional<ProcessTable.Entry> childOf(ProcessTable.Entry startd, CronJob job) {
    Predicate<String> names =
        word -> word.equalsIgnoreCase(job.name()) || word.equals(job.program());
    return processes.search(child -> child.parent() == startd.pid()).stream()
        .filter(child -> processes.arguments(child.pid()).stream().limit(3).anyMatch(names))
        .findFirst();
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

  private Handover handover(ClassAd knobs, ClassAd starterKnobs) {
    Path snapshot = context.runFolder().machineAd();
    List<String> watcher = new CronJob(CronJob.WATCHER, knobs).arguments();
    return new Handover(
        text(snapshot).map(ClassAd::new).orElse(null),
        age(snapshot),
        AccessProblem.to(snapshot, AccessProblem.READ, addressFile),
        strayFolder(knobs),
        watcher.size() < 2
            ? null
            : text(Path.of(watcher.get(1))).map(file -> SlotsFile.parse(file).error()).orElse(null),
        Files.exists(context.runFolder().path().resolve(UsageFiles.GPUS)),
        Stream.of(Hook.values())
            .filter(hook -> isOurs(starterKnobs.raw(StartdFacts.hookKnob(hook, starterKnobs))))
            .collect(Collectors.toSet()));
  }

  private static boolean isOurs(String hook) {
    return text(Path.of(hook))
        .filter(script -> (hook + script).contains("gpukeeper-job-"))
        .isPresent();
  }

  private @Nullable String strayFolder(ClassAd knobs) {
    return CronJob.ours(knobs).stream()
        .flatMap(job -> job.runFolder().stream())
        .filter(folder -> !UsageFiles.areIn(Path.of(folder), context.runFolder().path()))
        .findFirst()
        .orElse(null);
  }

  private static Optional<String> text(Path file) {
    try {
      return Optional.of(new String(SafeFiles.read(file.toRealPath()), UTF_8));
    } catch (IOException unreadable) {
      return Optional.empty();
    }
  }
}
