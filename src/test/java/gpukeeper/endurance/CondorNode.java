package gpukeeper.endurance;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.endurance.LiveProc.Task;
import gpukeeper.util.SafeFiles;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A startd, its watcher, starters and jobs as processes of the fake host, and the slots file. */
final class CondorNode implements Scheduler {
  private record Claim(Task starter, Task job, String line) {}

  private final Path slotsFile;
  private final LiveProc proc;
  private final Task startd;
  private final Map<String, Claim> claims = new LinkedHashMap<>();

  CondorNode(Path folder, Path runFolder, LiveProc proc) {
    this.slotsFile = folder.resolve("slots");
    this.proc = proc;
    startd = proc.start(1, "condor_startd", "/", "condor_startd");
    proc.start(
        startd.pid(),
        "gpukeeper-job-w",
        "/",
        "bash",
        "gpukeeper-job-watch",
        runFolder.toString(),
        slotsFile.toString());
    writeSlots();
  }

  @Override
  public long start(String id, List<String> uuids) {
    Task starter = proc.start(startd.pid(), "condor_starter", "/", "condor_starter");
    Task job = proc.start(starter.pid(), "train", "/", "train");
    String line =
        "job %d-%d slot1_%d %s 1 user%s %s\n"
            .formatted(
                starter.pid(), starter.started(), job.pid(), id, id, String.join(",", uuids));
    claims.put(id, new Claim(starter, job, line));
    writeSlots();
    return job.pid();
  }

  @Override
  public void end(String id) {
    Claim claim = claims.remove(id);
    proc.end(claim.job());
    proc.end(claim.starter());
    writeSlots();
  }

  @Override
  public void powerOff() {
    List.copyOf(claims.keySet()).forEach(this::end);
  }

  private void writeSlots() {
    StringBuilder text = new StringBuilder("gpukeeper-slots 1\n");
    claims.values().forEach(claim -> text.append(claim.line()));
    io(
        () -> {
          SafeFiles.replace(slotsFile, text.toString());
          return slotsFile;
        });
  }
}
