package gpukeeper.system.slurm;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.FakeSmi;
import gpukeeper.testing.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A {@link TenGpuNode} that can be reset, tested, rebooted and power cycled. Its test notes each
 * card, waits while {@code /tmp/slow} exists, and fails while {@code /tmp/bad} does.
 */
final class HealingNode implements AutoCloseable {
  private static final String TEST =
      """
      #!/bin/sh
      echo "$CUDA_VISIBLE_DEVICES" >>/tmp/tested
      while [ -e /tmp/slow ]; do sleep 0.2; done
      [ ! -e /tmp/bad ]
      """;

  /** What AutoDetect=nvidia and File= see of the cards at these places. Minors have no gaps. */
  private static final String DRIVER =
      """
      mountpoint -q /proc/driver || mount -t tmpfs tmpfs /proc/driver
      mountpoint -q /sys/bus/pci/drivers || mount -t tmpfs tmpfs /sys/bus/pci/drivers
      rm -rf /proc/driver/nvidia /sys/bus/pci/drivers/nvidia /dev/nvidia?
      minor=0
      for card in %s; do
        at=0000:0$card:00.0
        mkdir -p /proc/driver/nvidia/gpus/$at /sys/bus/pci/drivers/nvidia/$at
        echo 0-1 >/sys/bus/pci/drivers/nvidia/$at/local_cpulist
        printf 'Model: \\t\\t RTX8000\\nGPU UUID: \\t %%s\\nDevice Minor: \\t %%s\\n' \\
          "$(sed -n $((card + 1))p /tmp/uuids)" $minor >/proc/driver/nvidia/gpus/$at/information
        mknod -m 666 /dev/nvidia$minor c 60 $minor
        minor=$((minor + 1))
      done
      """;

  final TenGpuNode node;
  final FakeSmi smi;

  /** Healing wants a state folder on a disk, which /tmp need not be. */
  private final Path dir = io(() -> Files.createTempDirectory(Path.of("/var/tmp"), "gpukeeper"));

  /** With {@code hooks}, the text of {@code setup} is in {@code slurm.conf}. */
  HealingNode(DebianRoot root, boolean hooks) {
    node = hooks ? TenGpuNode.setUp(root, dir) : new TenGpuNode(root, dir);
    smi = FakeSmi.in(dir.resolve("smi"), node.nvml);
    node.slurm.writeProgram(
        "/usr/local/bin/nvidia-smi", "#!/bin/sh\nexec " + dir + "/smi/nvidia-smi \"$@\"\n");
    node.slurm.writeProgram("/usr/local/bin/site-test", TEST);
    node.slurm.write(
        "/tmp/uuids", String.join("\n", node.nvml.gpus().stream().map(it -> it.uuid()).toList()));
    configure(true, 9);
  }

  void configure(boolean heal, int budget) {
    node.configure(
        """
        nvml-library: %s
        enforce: {scheduler: slurm}
        test: {command: [/usr/local/bin/site-test]}
        slurm: {heal: %s, reboots-per-day: %d, power-cycle-command: [touch, /tmp/power cycled]}
        """
            .formatted(node.nvml.library(), heal, budget));
  }

  String uuid(int card) {
    return node.nvml.gpu(card).uuid();
  }

  void raiseXid119(int card) {
    node.daemon.host().logsXid(node.nvml.gpu(card).address(), 119, "Timeout waiting for RPC");
    node.awaitFenced(1);
  }

  /** The UUIDs that were tested since the last call. */
  List<String> tested() {
    return node.sh("touch /tmp/tested; cat /tmp/tested; rm /tmp/tested").lines().toList();
  }

  /** Whether the power-cycle command has run since the last call. */
  boolean powerCycled() {
    return node.slurm.run("rm", "/tmp/power cycled").status() == 0;
  }

  /** Takes the action, and returns once the reboot that it asks for has ended slurmd. */
  void goDownBy(Runnable action) {
    long reboots = node.slurm.reboots();
    node.slurm.stayDown(true);
    node.awaitCalm();
    action.run();
    node.await("a reboot", () -> node.slurm.reboots() == reboots + 1 && !slurmdRuns());
  }

  boolean slurmdRuns() {
    return node.slurm.run("pgrep", "-x", "slurmd").status() == 0;
  }

  /** As far as the daemon, with all cards or without GPU 2. */
  void boot(boolean withGpu2) {
    if (withGpu2) {
      node.nvml.gpu(2).comesBack();
    } else {
      node.nvml.gpu(2).unlisted();
    }
    List<Integer> cards = IntStream.range(0, 10).filter(it -> withGpu2 || it != 2).boxed().toList();
    cards.forEach(card -> node.nvml.gpu(card).minor(cards.indexOf(card)));
    showCards(withGpu2);
    node.daemon.reboot().start();
  }

  void showCards(boolean withGpu2) {
    node.sh(DRIVER.formatted(withGpu2 ? "{0..9}" : "0 1 {3..9}"));
  }

  /** After {@link #goDownBy}. Past ResumeTimeout the node comes back DOWN. */
  void awaitSlurmd() {
    node.slurm.stayDown(false);
    node.await("slurmd", () -> node.slurm.run("scontrol", "show", "slurmd").status() == 0);
    node.await("the node's return", () -> node.flags().matches("State=(IDLE|DOWN)\\+DRAIN"));
  }

  @Override
  public void close() {
    try {
      node.close();
    } finally {
      Folders.delete(dir);
    }
  }
}
