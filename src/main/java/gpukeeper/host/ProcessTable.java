package gpukeeper.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.Clock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The host's processes, from the parts of {@code /proc} that every user may read. Times are ticks:
 * hundredths of a second since the boot.
 */
public final class ProcessTable {
  public static final Duration TICK = Duration.ofMillis(10);

  /** A younger process may be about to change its name, parent or session. */
  private static final long SETTLED = 100;

  /** A pid could be reused between two searches that lie further apart than this. */
  private static final long LONGEST_PAUSE = 1_000;

  private static final long LONGEST_MEMORY = 60_000;
  private static final int DEEPEST_TREE = 200;

  /** A user's groups and a container's mounts make long files. */
  private static final int LONGEST_LIST = 1 << 20;

  /** The kernel gives the first pid namespace this fixed number. */
  private static final String FIRST_NAMESPACE = "pid:[4026531836]";

  /**
   * A process that has not ended.
   *
   * @param name the task name, which the process may choose
   */
  public record Entry(long pid, String name, long parent, long session, long started) {
    /** Tells it from every other process of this boot. */
    public String key() {
      return pid + "-" + started;
    }
  }

  private final Path proc;
  private Map<String, Entry> known = new HashMap<>();
  private long searchedAt;
  private long forgottenAt;

  /** A root that only stands in for the hardware has no processes, so the real ones are used. */
  public ProcessTable(Path sysRoot) {
    Path own = sysRoot.resolve("proc");
    proc = Files.exists(own.resolve("self")) ? own : Path.of("/proc");
  }

  public long now() {
    String uptime = text("uptime");
    int end = uptime.indexOf(' ');
    return end < 0 ? 0 : Math.round(Double.parseDouble(uptime.substring(0, end)) * 100);
  }

  /** Turns ticks into the times of {@code clock}, by how the two stand now. */
  public LongUnaryOperator onClock(Clock clock) {
    long zero = clock.nanos() - now() * TICK.toNanos();
    return ticks -> zero + ticks * TICK.toNanos();
  }

  public Optional<Entry> read(long pid) {
    return parse(pid, text(pid + "/stat"));
  }

  /** The name is in brackets, and may itself hold brackets, spaces and line breaks. */
  static Optional<Entry> parse(long pid, String stat) {
    int open = stat.indexOf('(');
    int close = stat.lastIndexOf(") ");
    if (open < 0 || close < open) {
      return Optional.empty();
    }
    String[] fields = stat.substring(close + 2).split(" ", 21);
    // A process whose first thread has ended looks dead while the others work.
    if (fields.length < 21
        || (List.of("Z", "X").contains(fields[0]) && fields[17].matches("[01]"))) {
      return Optional.empty();
    }
    try {
      return Optional.of(
          new Entry(
              pid,
              stat.substring(open + 1, close),
              Long.parseLong(fields[1]),
              Long.parseLong(fields[3]),
              Long.parseLong(fields[19])));
    } catch (NumberFormatException e) {
      return Optional.empty();
    }
  }

  public boolean isAlive(Entry process) {
    return read(process.pid()).filter(now -> now.started() == process.started()).isPresent();
  }

  /** False where {@code hidepid} hides the processes of other users. */
  public boolean isKnownDead(long pid) {
    return read(pid).isEmpty() && read(1).isPresent();
  }

  /** The driver gives the host's pids, which mean nothing in a container's own namespace. */
  public boolean isTheHosts() {
    return FIRST_NAMESPACE.equals(SmallFiles.linkName(proc.resolve("self/ns/pid")));
  }

  /** The process, then its parent, and so on. */
  public List<Entry> lineage(long pid) {
    return Stream.iterate(
            read(pid), Optional::isPresent, child -> read(child.orElseThrow().parent()))
        .limit(DEEPEST_TREE)
        .map(Optional::orElseThrow)
        .toList();
  }

  /**
   * Those that pass the test now, and did when they were first seen. A search that soon follows
   * another reads only the new processes.
   */
  public synchronized List<Entry> search(Predicate<Entry> test) {
    long now = now();
    if (now - searchedAt > LONGEST_PAUSE || now - forgottenAt > LONGEST_MEMORY) {
      known.clear();
      forgottenAt = now;
    }
    searchedAt = now;
    Map<String, Entry> present = new HashMap<>();
    List<Entry> found = new ArrayList<>();
    for (String name : SmallFiles.names(proc)) {
      Entry entry = known.get(name);
      if (entry == null ? name.charAt(0) >= '1' && name.charAt(0) <= '9' : test.test(entry)) {
        entry = read(Long.parseLong(name)).orElse(null);
        if (entry != null && test.test(entry)) {
          found.add(entry);
        }
      }
      if (entry != null && now - entry.started() > SETTLED) {
        present.put(name, entry);
      }
    }
    known = present;
    return found;
  }

  /** The start of the command line, which the process may rewrite. */
  public List<String> arguments(long pid) {
    String line = text(pid + "/cmdline");
    return line.isEmpty() ? List.of() : List.of(line.replaceFirst("\0$", "").split("\0", -1));
  }

  /** The real user id, which running a set-uid program does not change. */
  public OptionalLong user(long pid) {
    return userIn(Long.toString(pid));
  }

  /** A line for each hierarchy, as the kernel writes them. */
  public String cgroups(long pid) {
    return text(pid + "/cgroup");
  }

  public long ownUser() {
    return userIn("self").orElse(-1);
  }

  private OptionalLong userIn(String process) {
    return number(status(process, "Uid").split("\t", 2)[0]);
  }

  /** The pid that it has for itself, which differs in a container. */
  public long innerPid(long pid) {
    String pids = status(Long.toString(pid), "NSpid");
    return number(pids.substring(pids.lastIndexOf('\t') + 1)).orElse(pid);
  }

  /** Whether it is in a pid namespace below ours. */
  public boolean isInContainer(long pid) {
    return status(Long.toString(pid), "NSpid").contains("\t");
  }

  public boolean blocksSignals(long pid) {
    return !status(Long.toString(pid), "SigBlk").matches("0*");
  }

  public MountNamespace mounts(long pid) {
    return mountsOf(Long.toString(pid));
  }

  /**
   * Where this process may find what that one calls {@code path}, the likeliest first. Any user can
   * follow a container's volumes. The rest of it is open only to its own user and to root.
   */
  public List<Path> pathsTo(long pid, Path path) {
    MountNamespace theirs = mounts(pid);
    MountNamespace ours = mountsOf("self");
    Function<Path, Stream<Path>> names =
        each ->
            Stream.concat(
                theirs.pathsIn(ours, each).stream(),
                Stream.of(proc.resolve(pid + "/root/" + each)));
    if (!path.startsWith("/var/run") && !path.startsWith("/var/lock")) {
      return names.apply(path).toList();
    }
    // These two are links on nearly every Linux. Followed from here, they would lead to our /run.
    Path inRun = Path.of(path.toString().replaceFirst("^/var(/run)?", "/run"));
    boolean isLink =
        names.apply(Path.of("/").resolve(path.subpath(0, 2))).anyMatch(Files::isSymbolicLink);
    return (isLink ? Stream.of(inRun) : Stream.of(path, inRun)).flatMap(names).toList();
  }

  private MountNamespace mountsOf(String process) {
    return new MountNamespace(list(process + "/mountinfo"));
  }

  /** The kernel escapes the line breaks in a process's name. */
  private String status(String process, String field) {
    String start = field + ":\t";
    return Stream.of(list(process + "/status").split("\n", -1))
        .filter(line -> line.startsWith(start))
        .map(line -> line.substring(start.length()))
        .findFirst()
        .orElse("");
  }

  private static OptionalLong number(String text) {
    return text.matches("\\d{1,10}") ? OptionalLong.of(Long.parseLong(text)) : OptionalLong.empty();
  }

  private String list(String file) {
    return new String(SmallFiles.bytes(proc.resolve(file), LONGEST_LIST), UTF_8);
  }

  private String text(String file) {
    return new String(SmallFiles.bytes(proc.resolve(file)), UTF_8);
  }

  /** One that SIGKILL has not ended. To Java a zombie is alive, and nobody may ever reap it. */
  static Optional<ProcessHandle> survivor(List<ProcessHandle> killed) {
    ProcessTable table = new ProcessTable(Path.of("/"));
    return killed.stream()
        .filter(process -> process.isAlive() && table.read(process.pid()).isPresent())
        .findFirst();
  }
}
