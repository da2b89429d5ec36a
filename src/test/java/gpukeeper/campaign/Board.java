package gpukeeper.campaign;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/** A card as it really is. */
final class Board implements GpuSource.Device {
  enum State {
    SOUND,
    HUNG,
    LOST,
    /** The driver does not list it. */
    ABSENT
  }

  final String uuid;
  final Slot slot;

  /** Its own, so that a reading of another card's shows. */
  final int watts;

  State state = State.SOUND;

  /** Its row remapping has failed, for good. */
  boolean worn;

  /** It gives neither that flag nor its links, as under another driver or with fewer rights. */
  boolean secretive;

  int minor;
  double joules;

  /** What it gives for a flag that it keeps to itself. */
  private final double untold;

  Board(int serial, Slot slot, Plant plant) {
    this.untold = plant == Plant.ABSENT_READING_IS_ZERO ? 0 : Double.NaN;
    this.uuid = "GPU-" + UUID.nameUUIDFromBytes(("board " + serial).getBytes(UTF_8));
    this.slot = slot;
    this.watts = 100 + serial;
  }

  boolean isPoweredUp() {
    return state == State.SOUND || state == State.HUNG;
  }

  @Override
  public GpuIdentity identify(Sample into) {
    return answers(into) ? identity() : null;
  }

  GpuIdentity identity() {
    return new GpuIdentity(uuid, slot.address, "Board", null, null, null, minor, null, null);
  }

  @Override
  public void read(Tier tier, Sample into) {
    if (!answers(into)) {
      return;
    }
    switch (tier) {
      case FAST -> {
        into.set(Reading.POWER, watts);
        into.set(Reading.UTILIZATION, 0.5);
      }
      case SECOND -> into.set(Reading.ENERGY, joules);
      default -> {
        into.set(Reading.REMAP_FAILED, secretive ? untold : worn ? 1 : 0);
        into.setParts(secretive ? List.of() : links(), List.of(), List.of());
      }
    }
  }

  private List<NvLink> links() {
    if (slot.bridgedTo == null) {
      return List.of();
    }
    boolean up = slot.bridgedTo.board.isPoweredUp() && !slot.bridgeIsCut;
    return List.of(new NvLink(0, up, up ? slot.bridgedTo.address : null, false));
  }

  @Override
  public void ping(Sample into) {
    answers(into);
  }

  private boolean answers(Sample into) {
    while (state == State.HUNG && !Thread.currentThread().isInterrupted()) {
      LockSupport.park();
    }
    into.note("a call", isPoweredUp() ? Answer.OK : Answer.LOST);
    return isPoweredUp();
  }

  @Override
  public String toString() {
    return uuid.substring(0, 12) + " at " + slot.address;
  }
}
