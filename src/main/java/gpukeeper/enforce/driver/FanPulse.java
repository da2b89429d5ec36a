package gpukeeper.enforce.driver;

import gpukeeper.config.Setting;
import gpukeeper.gpu.DriverException;
import gpukeeper.installation.Installation;
import gpukeeper.source.nvml.Fans;
import gpukeeper.util.Failure;
import gpukeeper.util.FolderLock;
import gpukeeper.util.Program;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Makes a card's fans rise and fall. They are put back at the end, at a signal, and by a second
 * process if this one is killed.
 */
public final class FanPulse {
  public static final String RESTORE_COMMAND = "restore-fans";
  private static final Duration BEAT = Duration.ofSeconds(5);

  private final Installation installation;
  private final String uuid;
  private final Fans fans;
  private final List<Integer> before;
  private final FolderLock onlyPulse;
  private boolean over;

  public FanPulse(Installation installation, String uuid) {
    this.installation = installation;
    this.uuid = uuid;
    onlyPulse = lock(installation);
    try {
      fans = new Fans(installation.nvml(), uuid);
      before = fans.settings();
    } catch (DriverException e) {
      throw new Failure(String.valueOf(e.getMessage()));
    }
  }

  /** A second pulse would take the first one's full speed for the setting to put back. */
  private static FolderLock lock(Installation installation) {
    try {
      return FolderLock.take(installation.runFolder.path().resolve("fan-pulse.lock"), Duration.ZERO)
          .orElseThrow(
              () -> new Failure("Another fan pulse is under way. Wait for it, or end it."));
    } catch (IOException e) {
      throw new Failure(
          "Cannot write to the run folder: " + SafeFiles.explain(e) + ". Run this as root.");
    }
  }

  public void pulse(Duration time) {
    Process guard = startGuard();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> end(guard)));
    long end = System.nanoTime() + time.toNanos();
    try {
      for (boolean loud = true; System.nanoTime() - end < 0; loud = !loud) {
        set(loud ? Collections.nCopies(before.size(), 100) : before);
        Threads.pause(Duration.ofNanos(Math.min(BEAT.toNanos(), end - System.nanoTime())));
      }
    } finally {
      end(guard);
      // The lock would end if it were collected.
      Reference.reachabilityFence(onlyPulse);
    }
  }

  private synchronized void set(List<Integer> settings) {
    try {
      if (!over) {
        fans.set(settings);
      }
    } catch (DriverException e) {
      throw new Failure(String.valueOf(e.getMessage()));
    }
  }

  /** If the fans cannot be put back, the guard is not stood down, and tries once more. */
  private synchronized void end(Process guard) {
    set(before);
    over = true;
    try (OutputStream standDown = guard.getOutputStream()) {
      standDown.write('\n');
    } catch (IOException alreadyGone) {
      // It has nothing left to do.
    }
  }

  private Process startGuard() {
    List<String> command = new ArrayList<>();
    // In a session of its own, a kill of our whole process group does not reach it.
    Program.onPath("setsid").ifPresent(setsid -> command.add(setsid.toString()));
    command.addAll(
        List.of(
            Installation.home().resolve("libexec/gpukeeper-if-killed").toString(),
            Installation.home().resolve("bin/gpukeeper").toString(),
            RESTORE_COMMAND,
            "--config",
            "/dev/null"));
    installation
        .settings
        .given(Setting.NVML_LIBRARY)
        .ifPresent(library -> command.add(Setting.NVML_LIBRARY.flag() + "=" + library));
    command.addAll(List.of("--", uuid));
    before.forEach(setting -> command.add(setting.toString()));
    try {
      return new ProcessBuilder(command)
          .redirectOutput(ProcessBuilder.Redirect.DISCARD)
          .redirectError(ProcessBuilder.Redirect.DISCARD)
          .start();
    } catch (IOException e) {
      throw new Failure(
          "The fans were left alone, because the program that would put them back cannot start: "
              + e.getMessage()
              + ". Install gpukeeper again.");
    }
  }
}
