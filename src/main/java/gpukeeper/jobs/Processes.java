package gpukeeper.jobs;

import java.util.Optional;

/** What a scheduler knows about a process. It may read files. */
public interface Processes {
  /** The key of the job that it belongs to. */
  Optional<String> jobOf(long pid);

  /** False for a GPU that is not this scheduler's, such as one outside a glidein. */
  default boolean givesOut(String uuid) {
    return true;
  }
}
