package gpukeeper.host.pods;

/** One device that the kubelet has given to one container. */
public record Allocation(String namespace, String pod, String container, Device device) {}
