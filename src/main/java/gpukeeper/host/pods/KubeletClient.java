package gpukeeper.host.pods;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The numbers of the fields are those of k8s.io/kubelet/pkg/apis/podresources/v1/api.proto. */
final class KubeletClient implements PodResources {
  static final Duration PATIENCE = Duration.ofSeconds(5);

  private static final String SERVICE = "v1.PodResourcesLister/";
  private static final String PLUGIN_PREFIX = "nvidia.com/";
  private static final String DRA_DRIVER = "gpu.nvidia.com";

  private interface Parser<T> {
    List<T> parse(byte[] reply) throws IOException;
  }

  private final Path socket;
  private final Grpc grpc;

  KubeletClient(Path socket, Duration patience) {
    this.socket = socket;
    grpc = new Grpc(socket, patience);
  }

  Path socket() {
    return socket;
  }

  long connection() {
    return grpc.connection();
  }

  @Override
  public List<Allocation> list() throws IOException {
    return ask("List", KubeletClient::allocations);
  }

  @Override
  public List<Device> allocatable() throws IOException {
    return ask("GetAllocatableResources", reply -> pluginDevices(message(reply).all(1)));
  }

  private <T> List<T> ask(String method, Parser<T> parser) throws IOException {
    try {
      return parser.parse(grpc.call(SERVICE + method));
    } catch (IOException e) {
      throw new IOException("Cannot ask the kubelet at " + socket + ": " + e.getMessage(), e);
    }
  }

  static List<Allocation> allocations(byte[] reply) throws IOException {
    // A device on several NUMA nodes is listed for each.
    Set<Allocation> found = new LinkedHashSet<>();
    for (Message pod : message(reply).all(1)) {
      for (Message container : pod.all(3)) {
        List<Device> devices = new ArrayList<>(pluginDevices(container.all(2)));
        devices.addAll(claimedDevices(container.all(5)));
        for (Device device : devices) {
          found.add(new Allocation(pod.text(2), pod.text(1), container.text(1), device));
        }
      }
    }
    return List.copyOf(found);
  }

  private static List<Device> pluginDevices(List<Message> resources) throws IOException {
    Set<Device> found = new LinkedHashSet<>();
    for (Message resource : resources) {
      String name = resource.text(1);
      if (name.startsWith(PLUGIN_PREFIX)) {
        resource.all(2).forEach(id -> found.add(new Device(name, id.text(), "")));
      }
    }
    // The kubelet's order changes from call to call.
    return found.stream().filter(Device::isGpu).sorted(Comparator.comparing(Device::id)).toList();
  }

  private static List<Device> claimedDevices(List<Message> claims) throws IOException {
    List<Device> found = new ArrayList<>();
    for (Message claim : claims) {
      for (Message device : claim.all(4)) {
        if (device.text(2).equals(DRA_DRIVER)) {
          found.add(new Device(DRA_DRIVER, device.text(4), device.text(3)));
        }
      }
    }
    return found.stream().filter(Device::isGpu).toList();
  }

  private static Message message(byte[] reply) {
    return new Message(ByteString.copyFrom(reply));
  }
}
