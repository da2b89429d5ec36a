package gpukeeper.installation;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.DetachRequest;
import gpukeeper.api.Report;
import gpukeeper.api.RunFolder;
import gpukeeper.config.ConfigException;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.LedgerRecord;
import gpukeeper.host.Ipmi;
import gpukeeper.host.SystemFiles;
import gpukeeper.node.HostSources;
import gpukeeper.node.NodeSetup;
import gpukeeper.source.demo.Simulator;
import gpukeeper.source.nvml.NvmlSource;
import gpukeeper.source.replay.Replay;
import gpukeeper.util.Failure;
import gpukeeper.util.Program;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This installation as the settings describe it: its folders, and what stands behind the node. */
public final class Installation {
  public static final String VERSION =
      Objects.requireNonNullElse(
          Installation.class.getPackage().getImplementationVersion(), "unknown");

  public final Settings settings;
  public final RunFolder runFolder;

  public Installation(Settings settings) {
    this.settings = settings;
    this.runFolder = new RunFolder(settings.runFolder());
  }

  /** The folder that holds {@code bin} and {@code libexec}. */
  public static Path home() {
    return Path.of(System.getProperty("gpukeeper.home", ".")).toAbsolutePath();
  }

  static String operator() {
    return Objects.requireNonNullElse(System.getenv("SUDO_USER"), System.getProperty("user.name"));
  }

  public void makeChosenFolders() {
    for (Path folder :
        Stream.of(Setting.STATE_DIR, Setting.RUN_DIR)
            .flatMap(setting -> settings.given(setting).stream())
            .toList()) {
      try {
        SafeFiles.makeFolder(folder);
      } catch (IOException notNow) {
        // Whoever needs to write there says why it cannot.
      }
    }
  }

  /** What the settings ask to watch in place of this machine. */
  public Optional<SourceMode> wanted() {
    boolean demo = settings.get(Setting.DEMO) || settings.get(Setting.DEMO_FAULTS);
    if (settings.given(Setting.REPLAY).isEmpty()) {
      return demo ? Optional.of(SourceMode.DEMO) : Optional.empty();
    }
    if (demo) {
      throw new ConfigException("Both the demo and a replay are asked for. Choose one.");
    }
    return Optional.of(SourceMode.REPLAY);
  }

  /** What commands are about in place of this machine: that, or what the last daemon watched. */
  Optional<SourceMode> sourceMode() {
    return wanted().or(() -> SourceMode.lastIn(settings.stateFolder()));
  }

  public boolean demoWanted() {
    return wanted().isPresent();
  }

  public boolean inDemo() {
    return sourceMode().isPresent();
  }

  public Path recordsFolder(boolean demo) {
    return demo
        ? sourceMode().orElse(SourceMode.DEMO).folder(settings.stateFolder())
        : settings.stateFolder();
  }

  public void markDemo() throws IOException {
    for (SourceMode node : SourceMode.values()) {
      node.mark(settings.stateFolder(), wanted().equals(Optional.of(node)));
    }
  }

  /** The demo reads no real host, unless it is pointed at one. */
  public SystemFiles system(boolean demo) {
    boolean own = demo && settings.given(Setting.SYS_ROOT).isEmpty();
    return new SystemFiles(own ? recordsFolder(true) : settings.get(Setting.SYS_ROOT));
  }

  public Map<PciAddress, String> labels(boolean demo) {
    Map<PciAddress, String> labels =
        new HashMap<>(demo && !isReplay() ? Simulator.labels() : Map.of());
    labels.putAll(settings.labels());
    return labels;
  }

  /** In the running daemon's boot, since each start of the demo is a boot of its own. */
  public LedgerRecord.Stamp now() {
    String boot =
        new DaemonClient(runFolder)
            .ifRunning()
            .map(Report::boot)
            .orElseGet(() -> system(inDemo()).bootId().orElse("unknown"));
    return new LedgerRecord.Stamp(Instant.now(), boot);
  }

  public DetachRequest detach() {
    return runFolder.detachIn(now().boot());
  }

  public NvmlSource nvml() {
    return new NvmlSource(settings.given(Setting.NVML_LIBRARY).orElse(null));
  }

  private boolean isReplay() {
    return sourceMode().equals(Optional.of(SourceMode.REPLAY));
  }

  public NodeSetup daemonSetup() {
    NodeSetup setup = nodeSetup(demoWanted(), true);
    return setup.source() instanceof Replay replay
        ? setup.withKernelLog(SourceMode.startAfresh(replay, settings.stateFolder()), null)
        : setup;
  }

  private GpuSource standInSource() {
    if (!isReplay()) {
      return new Simulator(settings.get(Setting.DEMO_FAULTS));
    }
    return SourceMode.load(
        settings
            .given(Setting.REPLAY)
            .orElseThrow(
                () ->
                    new Failure(
                        Failure.NO_DAEMON,
                        "The last daemon on these folders was a replay, and it has stopped. Start"
                            + " it again, or start the real one.")));
  }

  /**
   * Without {@code withHostSources} it reads neither the kernel log nor the BMC, and runs no check.
   */
  public NodeSetup nodeSetup(boolean demo, boolean withHostSources) {
    SystemFiles system = system(demo);
    // Each start of the demo is a new boot of its node.
    String boot = system.bootId().orElseGet(() -> demo ? UUID.randomUUID().toString() : "unknown");

    return new NodeSetup(
        demo ? standInSource() : nvml(),
        settings.get(Setting.INTERVAL),
        settings.policy(),
        system,
        boot,
        withHostSources ? hostSources(demo) : HostSources.NONE,
        labels(demo),
        recordsFolder(demo),
        runFolder.detachIn(boot)::stands);
  }

  private HostSources hostSources(boolean demo) {
    boolean kernelLog = !demo || settings.given(Setting.KERNEL_LOG).isPresent();
    Ipmi ipmi = ipmi(demo);
    return new HostSources(
        kernelLog ? settings.get(Setting.KERNEL_LOG) : null,
        null,
        ipmi == null ? null : ipmi::read,
        settings.checks());
  }

  /** A command that the site chose is tried even if it is missing, so that they hear of it. */
  private @Nullable Ipmi ipmi(boolean demo) {
    List<String> command = settings.get(Setting.IPMI_COMMAND);
    boolean there =
        settings.given(Setting.IPMI_COMMAND).isPresent()
            || (!demo && Program.onPath(command.get(0)).isPresent());
    return there && settings.get(Setting.IPMI_ENABLED)
        ? new Ipmi(command, settings.get(Setting.IPMI_DEADLINE))
        : null;
  }
}
