package gpukeeper.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Objects;
import java.util.UUID;
import java.util.stream.IntStream;

/** A MIG instance. Its GPU instance id is its index plus one, and its compute instance id is 0. */
public final class StandInMig {
  private final Cells gpu;
  private final int index;

  StandInMig(Cells gpu, String profile, long mebibytes) {
    this.gpu = gpu;
    index =
        IntStream.range(0, Layout.constant("kMigs"))
            .filter(i -> gpu.get("mig_present", i) == 0)
            .findFirst()
            .orElseThrow(
                () -> new IllegalStateException("The card has no room for another instance."));
    String identity = gpu.text("uuid", 0) + index + profile;
    gpu.setText("mig_uuid", index, "MIG-" + UUID.nameUUIDFromBytes(identity.getBytes(UTF_8)));
    gpu.setText("mig_name", index, gpu.text("name", 0) + " MIG " + profile);
    gpu.set("mig_gpu_instance", index, gpuInstanceId());
    gpu.set("mig_memory_total", index, mebibytes << 20);
    gpu.set("mig_memory_used", index, 0);
    gpu.set("mig_present", index, 1);
    gpu.set("mig_mode", 1);
    gpu.set("mig_pending_mode", 1);
  }

  public String uuid() {
    return gpu.text("mig_uuid", index);
  }

  public int gpuInstanceId() {
    return index + 1;
  }

  public StandInMig memoryUsedMib(long mebibytes) {
    gpu.set("mig_memory_used", index, mebibytes << 20);
    return this;
  }

  public StandInMig gpm(int id, double value) {
    int ids = Layout.constant("kGpmIds");
    gpu.set(
        "mig_gpm", index * ids + Objects.checkIndex(id, ids), Double.doubleToRawLongBits(value));
    return this;
  }

  public StandInProcess runs(long pid) {
    return new StandInProcess(gpu, pid, index + 1);
  }

  /** The card stays in MIG mode. */
  public void destroy() {
    gpu.set("mig_present", index, 0);
  }
}
