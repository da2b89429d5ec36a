package gpukeeper.host.pods;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The kubelet's pod-resources API. Each call has a deadline, and gives only NVIDIA's devices. */
public interface PodResources {
  List<Allocation> list() throws IOException;

  /** The device plugins' healthy devices, given out or not. DRA's are not among them. */
  List<Device> allocatable() throws IOException;

  /** It connects at the first call and keeps the connection, so keep it too. */
  static PodResources at(Path socket) {
    return new KubeletClient(socket, KubeletClient.PATIENCE);
  }
}
