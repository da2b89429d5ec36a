package gpukeeper.cli;

import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobsState.Stray;
import java.util.List;

/** Prints jobs as they are read, since a year of them does not fit the heap. */
interface JobsView {
  /** Returns whether anybody still reads the output. */
  boolean add(JobUsage job);

  /** Nothing is printed while it is. */
  boolean isEmpty();

  void finish(List<Stray> strays);
}
