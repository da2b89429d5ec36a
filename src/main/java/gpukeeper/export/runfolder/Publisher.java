package gpukeeper.export.runfolder;

import gpukeeper.api.Report;
import gpukeeper.api.RunFolder;
import gpukeeper.node.NodeState;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Signal;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the run folder's files current, on a thread that a bad disk can hold up at no cost. */
public final class Publisher {
  private static final Logger LOG = LoggerFactory.getLogger(Publisher.class);

  private final RunFolder folder;
  private final Supplier<NodeState> node;
  private final Function<NodeState, String> machineAd;
  private final Signal changed = new Signal();
  private volatile boolean failing;
  private volatile boolean triedWhenReady;

  public Publisher(
      RunFolder folder, Supplier<NodeState> node, Function<NodeState, String> machineAd) {
    this.folder = folder;
    this.node = node;
    this.machineAd = machineAd;
  }

  public void start() {
    Threads.start(
        "publisher",
        () -> {
          while (true) {
            publish();
            changed.await(RunFolder.PERIOD);
          }
        });
  }

  public void publishSoon() {
    changed.raise();
  }

  public boolean failing() {
    return failing;
  }

  /** Whether the files hold the first reading of the node, if they can be written at all. */
  public boolean caughtUp() {
    return triedWhenReady;
  }

  private void publish() {
    NodeState state = node.get();
    try {
      SafeFiles.replace(folder.machineAd(), machineAd.apply(state));
      folder.publish(Report.of(state));
      if (failing) {
        LOG.info("The run folder {} can be written again", folder.path());
      }
      failing = false;
    } catch (IOException e) {
      if (!failing) {
        LOG.error(
            "Cannot write machine.ad and status.json in {}: {}. Metrics go on, but HTCondor,"
                + " `status` and `check` get no news. Free space or grant access there, or choose"
                + " another --run-dir.",
            folder.path(),
            SafeFiles.explain(e));
      }
      failing = true;
    }
    triedWhenReady = state.ready();
  }
}
