package gpukeeper.gpu;

import java.util.List;
import java.util.Set;

/** The cards' recent samples by UUID, for those who account for them. Nothing here waits. */
public interface Meters {
  /** The samples taken after that time, oldest first. About a minute of them is kept. */
  List<Tick> ticksAfter(String uuid, long nanos);

  /** The card's latest lists, or none while it does not answer. */
  Parts parts(String uuid);

  /** The size of the card's memory, or NaN. */
  double memoryBytes(String uuid);

  /** From now on, read each process's load on just these cards, once a second. That is costly. */
  void readProcessesClosely(Set<String> uuids);
}
