package gpukeeper.endurance;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.host.ProcessTable;
import gpukeeper.testing.Folders;
import java.nio.file.Files;
import java.nio.file.Path;

/** The fake host's {@code /proc}, with the real clock. A process comes and goes in one step. */
final class LiveProc {
  /** A process, whose start is in ticks. */
  record Task(long pid, long started) {}

  private final Path proc;
  private final Path aside;
  private final ProcessTable table;
  private final String status;
  private long lastPid = 1000;

  LiveProc(Path root) {
    proc = root.resolve("proc");
    aside = root.resolve("process-aside");
    status = "Uid:\t" + new ProcessTable(Path.of("/")).ownUser() + "\t0\t0\t0\n";
    io(() -> Files.createSymbolicLink(proc.resolve("uptime"), Path.of("/proc/uptime")));
    io(() -> Files.createSymbolicLink(proc.resolve("self"), Path.of("/proc/self")));
    table = new ProcessTable(root);
  }

  /** It leads a session of its own. */
  Task start(long parent, String name, String cgroup, String... words) {
    Task task = new Task(++lastPid, table.now());
    String stat =
        "%d (%s) S %d 0 %d 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0\n"
            .formatted(task.pid(), name, parent, task.pid(), task.started());
    io(
        () -> {
          Files.createDirectory(aside);
          Files.writeString(aside.resolve("stat"), stat);
          Files.writeString(aside.resolve("status"), status);
          Files.writeString(aside.resolve("comm"), name + "\n");
          Files.writeString(aside.resolve("cgroup"), "0::" + cgroup + "\n");
          Files.writeString(aside.resolve("cmdline"), String.join("\0", words) + "\0");
          return Files.move(aside, proc.resolve(Long.toString(task.pid())));
        });
    return task;
  }

  void end(Task task) {
    Folders.delete(io(() -> Files.move(proc.resolve(Long.toString(task.pid())), aside)));
  }
}
