package gpukeeper.host.pods;

import java.util.List;

/**
 * A pod that the kubelet has given GPUs.
 *
 * @param serial tells it from an earlier pod of the same name, also while its UID is not known
 * @param uid empty until the pod has a log or a process
 */
public record Holder(long serial, String uid, String namespace, String name, List<Place> places) {}
