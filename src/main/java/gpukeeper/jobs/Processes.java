package gpukeeper.jobs;

import java.util.Optional;

/** What a scheduler knows about a process. It may read files. */
public interface Processes {
  /** The key of the job that it belongs to. */
  Optional<String> jobOf(long pid);
}
