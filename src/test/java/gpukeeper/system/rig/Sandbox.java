package gpukeeper.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A throw-away machine named node1: a private, writable view of a {@link DebianRoot} with its own
 * processes and mounts. It ends with {@link #close} or with this JVM.
 *
 * <p>Inside, {@code gpukeeper} and {@code java} are on {@code PATH}, and alice and bob are ordinary
 * users. Each shared folder has the same path inside and outside, and is made readable by all.
 * {@code /var/log} is kept under {@code target/rigs}.
 */
public abstract class Sandbox implements AutoCloseable {
  /** Where the built tree is, inside. */
  public static final String TREE = "/opt/gpukeeper";

  /** An HTTP answer. The status is 0 when none came. */
  public record Response(int status, String body) {}

  enum Network {
    OWN,
    HOST
  }

  private static final int LOG_TAIL_LINES = 15;

  private static Path treeCopy;

  private final Path work;
  private final Process holder;
  private final long initPid;

  Sandbox(String kind, DebianRoot root, Network network, Path... shared) {
    this(kind + "-" + root.suite(), root.path(), network, shared);
  }

  Sandbox(String kind, Path rootFolder, Network network, Path... shared) {
    work = newWorkFolder(kind + "-");
    List<String> command = new ArrayList<>();
    command.addAll(List.of("unshare", "--mount", "--pid", "--uts", "--ipc"));
    if (network == Network.OWN) {
      command.add("--net");
    }
    command.addAll(List.of("--fork", "--kill-child", Host.RIGS + "/sandbox-init.sh"));
    command.addAll(List.of(rootFolder.toString(), work.toString()));
    command.addAll(List.of(System.getProperty("java.home"), treeCopy().toString()));
    command.add(network == Network.OWN ? "own-network" : "host-network");
    Stream.of(shared).map(Sandbox::openToAll).forEach(command::add);

    Path errors = work.resolve("init.log");
    ProcessBuilder builder = new ProcessBuilder(command).redirectError(errors.toFile());
    builder.environment().clear();
    builder.environment().put("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    holder = Host.unchecked(builder::start);
    String pid = Host.unchecked(() -> holder.inputReader(UTF_8).readLine());
    if (pid == null) {
      throw new AssertionError("The sandbox did not start:\n" + Host.read(errors));
    }
    initPid = Long.parseLong(pid);
  }

  /** The words that run a command inside as root. */
  public List<String> commandPrefix() {
    return commandPrefix("root", Map.of());
  }

  /**
   * The words that run a command inside, in the user's home folder.
   *
   * <p>The caller's variables pass through, except {@code PATH}, {@code JAVA_HOME}, {@code LANG}
   * and those that name the user. The given ones win over all.
   *
   * <p>The {@link Process} acts as the command's own: it has its status, and TERM, INT, HUP and
   * KILL reach the command. For other signals and for {@code /proc}, see {@link #program}.
   */
  public List<String> commandPrefix(String user, Map<String, String> environment) {
    if (!holder.isAlive()) {
      throw new IllegalStateException("The sandbox has ended. Its logs are in " + work);
    }
    List<String> prefix = new ArrayList<>(List.of("nsenter", "--target", "" + initPid));
    prefix.addAll(List.of("--mount", "--pid", "--uts", "--ipc", "--net", "--no-fork"));
    prefix.addAll(List.of("/rig/sandbox-exec.sh", user));
    environment.forEach((name, value) -> prefix.add(name + "=" + value));
    return List.copyOf(prefix);
  }

  /** The command itself, for a process that was started with a prefix and is up and running. */
  public static ProcessHandle program(Process started) {
    return started
        .children()
        .findFirst()
        .orElseThrow(() -> new AssertionError("It is not running"));
  }

  public Outcome run(String... command) {
    return runAs("root", command);
  }

  public Outcome runAs(String user, String... command) {
    return feed(user, "", command);
  }

  /** Runs a command with this text on its standard input, and with none of the host's variables. */
  public Outcome feed(String user, String input, String... command) {
    List<String> words = new ArrayList<>(commandPrefix(user, Map.of()));
    words.addAll(List.of(command));
    ProcessBuilder builder = new ProcessBuilder(words);
    builder.environment().clear();
    Outcome outcome = Host.run(builder, input, Host.PATIENCE);
    return new Outcome(List.of(command), outcome.status(), outcome.out(), outcome.err());
  }

  /** Replaces a file inside in one step, and makes its folders. All may read it. */
  public void write(String path, String text) {
    install(path, text, "644");
  }

  /** As {@link #write}, and all may run it. */
  public void writeProgram(String path, String text) {
    install(path, text, "755");
  }

  /** Asks the loopback address inside. */
  public Response get(int port, String path) {
    String url = "http://127.0.0.1:" + port + path;
    String answer = run("curl", "-sg", "--max-time", "30", "-w", "%{http_code}", url).out();
    int bodyLength = answer.length() - "200".length();
    return new Response(
        Integer.parseInt(answer.substring(bodyLength)), answer.substring(0, bodyLength));
  }

  /** Where the host sees the sandbox's {@code /var/log}. It outlasts the sandbox. */
  public Path logFolder() {
    return work.resolve("log");
  }

  /** Waits for a condition, and fails with the end of every log if it never holds. */
  public void await(String what, Duration limit, Callable<Boolean> done) {
    Host.await(what, limit, done, this::logTails);
  }

  /** Kills everything inside, and returns when it is gone. */
  @Override
  public void close() {
    if (!Host.endsWithItsInput(holder)) {
      holder.destroyForcibly();
      throw new AssertionError("The sandbox did not end. Its logs are in " + work);
    }
  }

  /** Runs a rig's start, and leaves nothing behind if that fails. */
  void startOrClose(Runnable start) {
    try {
      start.run();
    } catch (RuntimeException | AssertionError e) {
      close();
      throw e;
    }
  }

  private void install(String path, String text, String mode) {
    // HTCondor skips the names in config.d that start with a dot.
    Path draft = Path.of(path).resolveSibling(".draft");
    String script = "install -D -m \"$1\" /dev/stdin \"$2\" && mv -T \"$2\" \"$3\"";
    feed("root", text, "sh", "-c", script, "sh", mode, draft.toString(), path).text();
  }

  private String logTails() {
    return Host.unchecked(
        () -> {
          try (Stream<Path> files = Files.walk(logFolder())) {
            return files
                .filter(Files::isRegularFile)
                .sorted()
                .map(Sandbox::tail)
                .collect(Collectors.joining("\n"));
          }
        });
  }

  private static String tail(Path log) {
    List<String> lines = Host.read(log).lines().toList();
    List<String> last = lines.subList(Math.max(0, lines.size() - LOG_TAIL_LINES), lines.size());
    return "--- " + log + "\n" + String.join("\n", last);
  }

  private static Path newWorkFolder(String prefix) {
    Path parent = Path.of("target/rigs").toAbsolutePath();
    return Host.unchecked(() -> Files.createTempDirectory(Files.createDirectories(parent), prefix));
  }

  /** One copy for all sandboxes, which give it a class archive for its path inside. */
  private static synchronized Path treeCopy() {
    if (treeCopy == null) {
      Path copy = newWorkFolder("tree-").resolve("gpukeeper");
      Host.run(new ProcessBuilder("cp", "-a", "" + builtTree(), "" + copy), "", Host.PATIENCE)
          .text();
      treeCopy = copy;
    }
    return treeCopy;
  }

  private static Path builtTree() {
    Path tree = Path.of("target/gpukeeper").toAbsolutePath();
    if (!Files.isDirectory(tree)) {
      throw new AssertionError(tree + " is not built. Run the tests with: mvn verify -Psystem");
    }
    return tree;
  }

  /** A test's temporary folder is root's alone, but daemons and jobs are other users. */
  private static String openToAll(Path folder) {
    return Host.unchecked(
        () -> {
          Set<PosixFilePermission> permissions = Files.getPosixFilePermissions(folder);
          permissions.addAll(PosixFilePermissions.fromString("r-xr-xr-x"));
          Files.setPosixFilePermissions(folder, permissions);
          return folder.toAbsolutePath().normalize().toString();
        });
  }
}
