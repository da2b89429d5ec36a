package gpukeeper.system.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.Outcome;
import org.junit.jupiter.api.Test;

class PlaceholdersUnderStressIT extends FenceUnderStress {
  @Override
  Site.Route route() {
    return Site.Route.PLACEHOLDERS;
  }

  @Test
  void aPlaceholderCannotBeDeletedByForceButInAHurry() {
    PodQueue queue = fullQueueAtTheFence();
    Outcome forced = site.delete(site.fences().get(0), "--force", "--grace-period=0");
    assertThat(forced.status()).isNotZero();
    assertThat(forced.err()).contains("--force");

    site.deleteAFence("--grace-period=5");
    queue.assertItRunsOnTheOtherSix();
  }

  @Test
  void theDevicePluginRestartsAndForgetsTheBadCard() {
    site.cluster.markUnhealthy(site.pair().get(0));
    site.cluster.await("seven GPUs", () -> site.cluster.allocatable("nvidia.com/gpu") == 7);
    site.loseTheCard();
    site.cluster.await("the fault to show", () -> site.condition().equals("False"));
    PodQueue queue = PodQueue.submit(site, 50);
    queue.awaitRunning(6);

    site.cluster.restartDevicePlugin();
    site.awaitGpusOffered();
    queue.assertItRunsOnTheOtherSix();
  }
}
