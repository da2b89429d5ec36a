package gpukeeper.host.pods;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The kubelet's pod-resources API. Each call has a deadline, and gives only NVIDIA's devices. */
public interface PodResources {
  List<Allocation> list() throws IOException;

  /** The device plugins' healthy devices, given out or not. DRA's are not among them. */
  List<Device> allocatable() throws IOException;

  static PodResources at(Path socket) {
    throw new UnsupportedOperationException("Not built yet");
  }
}
