package gpukeeper.system.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.Outcome;
import org.junit.jupiter.api.Test;

class DeviceTaintRulesUnderStressIT extends FenceUnderStress {
  @Override
  Site.Route route() {
    return Site.Route.DEVICE_TAINT_RULES;
  }

  /** Kubernetes frees the card the moment the rule goes, so no pod waits for it here. */
  @Test
  void aRuleCanOnlyBeDeletedByForceAndThenComesBack() {
    site.loseTheCard();
    site.awaitNarrowFence();
    Outcome plain = site.delete(site.fences().get(0));
    assertThat(plain.status()).isNotZero();
    assertThat(plain.err()).contains("gpukeeper release");

    site.deleteAFence("--force");
    PodQueue.submit(site, 50).assertItRunsOnTheOtherSix();
  }
}
