package gpukeeper.host.pods;

/** A pod's container that uses a GPU. The UID is always known; a name that is not is empty. */
public record Pod(String uid, String namespace, String name, String container) {}
