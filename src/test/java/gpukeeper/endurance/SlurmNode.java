package gpukeeper.endurance;

import static gpukeeper.testing.Unchecked.io;
import static org.awaitility.Awaitility.await;

import gpukeeper.endurance.LiveProc.Task;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.testing.Cli;
import gpukeeper.testing.HookWorkers;
import gpukeeper.testing.Launcher;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs the built prolog and epilog as slurmd does, in a cluster without a database. */
final class SlurmNode implements Scheduler {
  private static final Path HOME = Launcher.SCRIPT.getParent().getParent();

  private final Path folder;
  private final Path conf;
  private final Path records;
  private final LiveProc proc;
  private final Map<String, String> indices = new HashMap<>();
  private final Map<String, Task> running = new HashMap<>();

  SlurmNode(Path folder, Path runFolder, LiveProc proc) {
    this.folder = io(() -> Files.createDirectories(folder));
    this.conf = folder.resolve("slurm.conf");
    this.records = runFolder.resolve("slurm");
    this.proc = proc;
    io(() -> Files.writeString(conf, JobHooksConfig.of(HOME, runFolder)));
    command(
        "squeue",
        """
        for word; do case $word in --jobs=*) job=${word#*=} ;; esac; done
        case $* in *%T*) echo "$job|RUNNING|0|NONE|n1" ;; *) echo "$job|$job|gres/gpu" ;; esac\
        """);
    command("sacct", "echo 'Slurm accounting storage is disabled'");
  }

  private void command(String name, String body) {
    Path file = io(() -> Files.writeString(folder.resolve(name), "#!/bin/sh\n" + body + "\n"));
    io(() -> Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------")));
  }

  @Override
  public long start(String id, List<String> uuids) {
    uuids.forEach(uuid -> indices.putIfAbsent(uuid, String.valueOf(indices.size())));
    String gpus = String.join(",", uuids.stream().map(indices::get).toList());
    hook(
        "prolog",
        id,
        Map.of("SLURM_JOB_GPUS", gpus, "CUDA_VISIBLE_DEVICES", String.join(",", uuids)));
    awaitRecord(id, "node=");
    Task task = proc.start(1, "train", "/system.slice/slurmstepd.scope/job_" + id, "train");
    running.put(id, task);
    return task.pid();
  }

  @Override
  public void end(String id) {
    proc.end(running.remove(id));
    hook("epilog", id, Map.of());
    awaitRecord(id, "end=");
  }

  @Override
  public void powerOff() {
    HookWorkers.endThoseOf(conf);
    running.values().forEach(proc::end);
    running.clear();
  }

  private void hook(String name, String id, Map<String, String> more) {
    ProcessBuilder hook = new ProcessBuilder(HOME + "/libexec/gpukeeper-slurm-" + name);
    Map<String, String> environment = hook.environment();
    environment.clear();
    environment.putAll(more);
    environment.put("PATH", folder.toString());
    environment.put("SLURM_CONF", conf.toString());
    environment.put("SLURMD_NODENAME", "n1");
    environment.put("SLURM_JOB_ID", id);
    environment.put("SLURM_JOB_USER", "user" + id);
    Cli.run(hook);
  }

  /** On a busy machine a hook lets the job go on before it has written. */
  private void awaitRecord(String id, String line) {
    await("the hook's record of job " + id)
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .atMost(Duration.ofMinutes(1))
        .ignoreExceptions()
        .until(() -> recordOf(id).contains(line));
  }

  private String recordOf(String id) throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(records, id + "-*.job")) {
      return Files.readString(files.iterator().next());
    }
  }
}
