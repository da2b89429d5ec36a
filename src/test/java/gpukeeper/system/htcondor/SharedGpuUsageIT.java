package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("long")
class SharedGpuUsageIT {
  /** 23.9 collapses repeated ids, so only the newer release can share. */
  @Test
  void jobsOnOneGpuAreChargedByProcess(@TempDir Path shared) throws IOException {
    String twice = "GPU_DISCOVERY_EXTRA = $(GPU_DISCOVERY_EXTRA) -repeat 2";
    try (AccountedPool site = new AccountedPool(DebianRoot.FORKY, shared, 1, twice)) {
      site.setUp("--update-ad", "on");
      site.startDaemon("bob");
      String longer = site.submit(site.load(30, 60, 180, 8_000), 1, true);
      String shorter = site.submit(site.load(20, 20, 60, 2_000), 1, false);

      History light = site.history(shorter);
      History heavy = site.history(longer);
      light.has("GPUsUsage", 0.2, 0.15);
      light.has("GPUsMemoryUsage", 2_000, 0);
      heavy.has("GPUsUsage", 0.6, 0.1);
      heavy.has("GPUsMemoryUsage", 8_000, 0);
      double drawn = (IDLE_WATTS + 180) * heavy.seconds() + 60 * light.seconds();
      assertThat(light.number("GPUsEnergyUsage") + heavy.number("GPUsEnergyUsage"))
          .isBetween(0.95 * drawn, 1.02 * drawn);
      assertThat(site.record(shorter).get("shared").getAsBoolean()).isTrue();
    }
  }
}
