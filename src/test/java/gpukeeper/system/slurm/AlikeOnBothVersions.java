package gpukeeper.system.slurm;

import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A scenario that meets nothing in which Slurm's versions differ. The long runs check that. */
interface AlikeOnBothVersions {
  void play(DebianRoot root, Path dir);

  @Test
  default void onSlurm24(@TempDir Path dir) {
    play(DebianRoot.TRIXIE, dir);
  }

  @Test
  @Tag("long")
  default void onSlurm26(@TempDir Path dir) {
    play(DebianRoot.FORKY, dir);
  }
}
