package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A {@code /proc} whose processes and clock a test sets. */
final class FakeProc {
  final ProcessTable table;
  private final Path proc;

  FakeProc(Path root) throws IOException {
    proc = root.resolve("proc");
    Files.createDirectories(proc.resolve("self"));
    table = new ProcessTable(root);
    setTime(1000);
  }

  void setTime(long ticks) throws IOException {
    Files.writeString(proc.resolve("uptime"), ticks / 100.0 + " 0.00\n");
  }

  /** It starts now. */
  Entry start(long pid, long parent, long session, long user, String name, String... words)
      throws IOException {
    Path folder = Files.createDirectories(proc.resolve(Long.toString(pid)));
    Files.writeString(
        folder.resolve("stat"),
        "%d (%s) S %d 0 %d 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0\n"
            .formatted(pid, name, parent, session, table.now()));
    Files.writeString(folder.resolve("status"), "Uid:\t" + user + "\t0\t0\t0\n");
    rewrite(pid, words);
    return table.read(pid).orElseThrow();
  }

  void rewrite(long pid, String... words) throws IOException {
    Files.writeString(proc.resolve(pid + "/cmdline"), String.join("\0", words) + "\0");
  }

  /** Adds a line such as {@code NSpid}, or puts it before the one that is there. */
  void setStatus(long pid, String field, String value) throws IOException {
    Path status = proc.resolve(pid + "/status");
    Files.writeString(status, field + ":\t" + value + "\n" + Files.readString(status));
  }

  /** {@code process} is a pid or {@code self}. Each mount is {@code ID DEVICE ROOT POINT}. */
  void setMounts(Object process, String... mounts) throws IOException {
    Files.write(
        proc.resolve(process + "/mountinfo"),
        Stream.of(mounts).map(it -> it.replaceFirst(" ", " 1 ") + " rw - ext4 disk rw").toList());
  }

  void end(long pid) throws IOException {
    Files.delete(proc.resolve(pid + "/stat"));
  }
}
