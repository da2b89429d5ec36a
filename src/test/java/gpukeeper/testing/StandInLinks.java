package gpukeeper.testing;

import gpukeeper.gpu.PciAddress;

/** One card's NVLinks, numbered in the order in which they were added. */
public final class StandInLinks {
  private static final int GPU = 0;
  private static final int SWITCH = 2;

  private final Cells gpu;

  StandInLinks(Cells gpu) {
    this.gpu = gpu;
  }

  /** Adds only this end. {@link StandIn#mesh} adds both. */
  public StandInLinks toGpu(StandInGpu peer) {
    return add(GPU, peer.place);
  }

  public StandInLinks toSwitch(PciAddress address) {
    return add(SWITCH, StandInGpu.packed(address));
  }

  /** Only at this end. A link that is down does not tell what it led to. */
  public StandInLinks down(int link) {
    gpu.set("link_up", link, 0);
    return this;
  }

  public StandInLinks up(int link) {
    gpu.set("link_up", link, 1);
    return this;
  }

  private StandInLinks add(int remoteType, long remote) {
    int link = (int) gpu.get("link_count");
    gpu.set("link_remote_type", link, remoteType);
    gpu.set("link_remote", link, remote);
    up(link);
    gpu.set("link_count", link + 1);
    return this;
  }
}
