package gpukeeper.scheduler.htcondor.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.enforce.brake.Fleet.View;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.ConfigFiles;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;

/** {@code CondorFleetIT} has the real collectors. */
class CondorFleetTest {
  @Test
  void eachNodeCountsOnceWhetherItHasSlotsAClaimOrBoth() {
    String turn = "GpuKeeperClaim = \"turn\"\nMachine = ";
    View view =
        CondorFleet.view(
            ClassAd.all("Machine = \"a\"\n\nMachine = \"b\"\n\nMachine = \"a\""),
            ClassAd.all(turn + "\"b\"\n\n" + turn + "\"c\"\n\n" + turn + "\"c\""));
    assertThat(view.gpuNodes()).isEqualTo(3);
    assertThat(view.claims().get(Claim.TURN)).containsExactly("b", "c");
    assertThat(view.claims().get(Claim.RULE_FENCE)).isEmpty();
    assertThat(view.pause()).isNull();
  }

  @Property(seed = "1")
  void anyReasonPausesAndAddsNoLineToTheConfiguration(
      @ForAll @Chars({'a', ' ', '"', '$', '(', ')', '\\', '\n', '\r', '#', '='}) String reason) {
    String text = PauseFile.text(reason);
    assertThat(text.lines()).hasSize(3);
    assertThat(text).containsOnlyOnce("$").doesNotContain("\\");
    assertThat(CondorFleet.view(List.of(), ClassAd.all(text)).pause())
        .isEqualTo(ConfigFiles.plain(reason));
  }
}
