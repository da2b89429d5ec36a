package gpukeeper.system.kubernetes;

import org.junit.jupiter.api.Test;

class DeviceTaintRulesUnderStressIT extends FenceUnderStress {
  @Override
  Site.Route route() {
    return Site.Route.DEVICE_TAINT_RULES;
  }

  /** Kubernetes frees the card the moment the rule goes, so no pod waits for it here. */
  @Test
  void aDeletedRuleComesBack() {
    site.loseTheCard();
    site.awaitNarrowFence();
    site.deleteAFence();
    PodQueue.submit(site, 50).assertItRunsOnTheOtherSix();
  }
}
