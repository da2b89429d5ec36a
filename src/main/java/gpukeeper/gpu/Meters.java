package gpukeeper.gpu;

import java.util.List;
import java.util.Set;

/** The cards' recent samples by UUID, for those who account for them. Nothing here waits. */
public interface Meters {
  /** The samples taken after that time, oldest first. About a minute of them is kept. */
  List<Tick> ticksAfter(String uuid, long nanos);

  /** The card's latest lists, or none while it does not answer. */
  Parts parts(String uuid);

  /** The same for the readings of its energy counter. */
  List<EnergyCount> countsAfter(String uuid, long nanos);

  /** The last value that it gave, however old, or NaN. */
  double latest(String uuid, Reading reading);

  /** From now on, read each process's load on just these cards, once a second. That is costly. */
  void readProcessesClosely(Set<String> uuids);
}
