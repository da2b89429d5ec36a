package gpukeeper.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * A clean Debian with no Java and no network, booted by its own systemd. Its {@code /tmp} is
 * noexec, and it has no kernel log. It ends with {@link #close} or with this JVM.
 */
public final class SystemdNode implements AutoCloseable {
  /** Where the shared folder is, inside. */
  public static final String SHARED = "/srv/shared";

  private final Process holder;
  private final String initPid;

  public SystemdNode(Path work, Path shared) {
    Path log = Host.unchecked(() -> Files.createDirectories(work)).resolve("boot.log");
    String boot = Host.RIGS + "/systemd/boot.sh";
    ProcessBuilder builder = new ProcessBuilder(boot, "" + root(), "" + work, "" + shared);
    holder = Host.unchecked(builder.redirectError(log.toFile())::start);
    initPid = Host.unchecked(() -> holder.inputReader(UTF_8).readLine());
    if (initPid == null) {
      throw new AssertionError("systemd did not start:\n" + Host.read(log));
    }
    await(
        "the boot",
        () -> run("systemctl", "is-system-running").out().matches("(running|degraded)\n"));
  }

  static Path root() {
    return Host.cached("debian-root.sh", "bare");
  }

  public Outcome run(String... command) {
    return feed("", command);
  }

  /** The output of a script, which must succeed. The arguments are its {@code $1} and so on. */
  public String sh(String script, String... arguments) {
    List<String> command = new ArrayList<>(List.of("bash", "-euo", "pipefail", "-c", script, "-"));
    command.addAll(List.of(arguments));
    return run(command.toArray(String[]::new)).text();
  }

  /** Replaces a file inside, and makes its folders. */
  public void write(String path, String text) {
    feed(text, "install", "-D", "-m", "644", "/dev/stdin", path).text();
  }

  /** The body of the answer on the loopback address inside, or nothing. */
  public String get(int port, String path) {
    return run("curl", "-s", "--max-time", "30", "http://127.0.0.1:" + port + path).out();
  }

  /** Waits for a condition, and fails with the end of the journal if it never holds. */
  public void await(String what, Callable<Boolean> done) {
    Host.await(what, Host.PATIENCE, done, () -> run("journalctl", "--lines=60").out());
  }

  @Override
  public void close() {
    if (!Host.endsWithItsInput(holder)) {
      throw new AssertionError("The node did not end. Its systemd is process " + initPid);
    }
  }

  private Outcome feed(String input, String... command) {
    List<String> words = new ArrayList<>(List.of("nsenter", "--all", "--target", initPid));
    words.addAll(List.of(command));
    ProcessBuilder builder = new ProcessBuilder(words);
    builder.environment().clear();
    builder.environment().put("PATH", "/usr/sbin:/usr/bin");
    return Host.run(builder, input, Host.PATIENCE);
  }
}
