package gpukeeper.endurance;

import java.util.List;

/** What a scheduler leaves on a node for the daemon to find. */
interface Scheduler {
  /** Returns the pid of the job's process. */
  long start(String id, List<String> uuids);

  void end(String id);

  /** Its jobs vanish without a word, as when the node goes down. */
  void powerOff();
}
