package gpukeeper.selftest.report;

import gpukeeper.selftest.report.child.LoadChild.Pattern;
import gpukeeper.selftest.report.child.LoadChild.Steps;
import java.io.IOException;
import java.util.Map;

/** Work on a GPU: ours, or the user's job. */
interface Load extends AutoCloseable {
  /** Keeps the GPU busy from now on, so if it can. Fails if the load has ended meanwhile. */
  void play(Pattern pattern, Section section, Deadline deadline)
      throws IOException, InterruptedException;

  /** Times each kind of work once, by name. Nothing may be playing. */
  Map<String, Steps> time(Section section, Deadline deadline)
      throws IOException, InterruptedException;

  @Override
  void close();
}
