package gpukeeper.system;

import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class Slurm24JobsIT {
  @Test
  void jobsAreAccountedForAndReachSacct(@TempDir Path dir) throws Exception {
    SlurmJobsChecks.run(DebianRoot.TRIXIE, dir);
  }
}
