package gpukeeper.endurance;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.jobs.JobUsage;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandInGpu;
import gpukeeper.testing.StandInProcess;
import gpukeeper.util.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Jobs of both schedulers on one node, each with a process on its GPUs. */
final class Workload implements AutoCloseable {
  record Job(
      String id,
      boolean underSlurm,
      Instant start,
      List<StandInGpu> gpus,
      List<StandInProcess> processes) {
    List<String> uuids() {
      return gpus.stream().map(StandInGpu::uuid).toList();
    }
  }

  record LogLine(JobUsage job) {}

  private final Daemon daemon;
  private final Scheduler slurm;
  private final Scheduler condor;
  private final List<Job> running = new ArrayList<>();
  private int started;

  /** Before the daemon starts, which chooses its {@code /proc} once. */
  Workload(Path dir, Daemon daemon) {
    this.daemon = daemon;
    LiveProc proc = new LiveProc(daemon.host().root());
    slurm = new SlurmNode(dir.resolve("slurm"), daemon.runDir(), proc);
    condor = new CondorNode(dir.resolve("condor"), daemon.runDir(), proc);
  }

  Job start(boolean underSlurm, List<StandInGpu> gpus) {
    String id = ++started + (underSlurm ? "" : ".0");
    Job job = new Job(id, underSlurm, Instant.now(), gpus, new ArrayList<>());
    long pid = schedulerOf(job).start(id, job.uuids());
    gpus.forEach(gpu -> job.processes().add(gpu.runs(pid).memoryMib(1000).smPercent(40)));
    running.add(job);
    return job;
  }

  void end(Job job) {
    running.remove(job);
    job.processes().forEach(StandInProcess::exits);
    schedulerOf(job).end(job.id());
  }

  private Scheduler schedulerOf(Job job) {
    return job.underSlurm() ? slurm : condor;
  }

  List<Job> running() {
    return List.copyOf(running);
  }

  int started() {
    return started;
  }

  /** The whole lines of the daemon's job log. */
  List<JobUsage> logged() {
    return Stream.of("jobs.jsonl.1", "jobs.jsonl")
        .map(daemon.stateDir()::resolve)
        .filter(Files::exists)
        .map(file -> io(() -> Files.readString(file)))
        .flatMap(text -> text.substring(0, text.lastIndexOf('\n') + 1).lines())
        .filter(line -> !line.isEmpty())
        .map(line -> io(() -> Json.parse(line, LogLine.class)).job())
        .toList();
  }

  void powerOff() {
    running.forEach(job -> job.processes().forEach(StandInProcess::exits));
    running.clear();
    slurm.powerOff();
    condor.powerOff();
  }

  @Override
  public void close() {
    powerOff();
  }
}
