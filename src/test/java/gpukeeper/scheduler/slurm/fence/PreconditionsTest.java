package gpukeeper.scheduler.slurm.fence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.health.detect.Rules;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.Partition;
import gpukeeper.scheduler.slurm.SlurmNode;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PreconditionsTest {
  private static final FencePolicy POLICY =
      new FencePolicy(
          false,
          "gpukeeper",
          null,
          "fence",
          Duration.ZERO,
          false,
          new HealPolicy(false, 2, List.of(), Rules.DEFAULTS));
  private static final String USUAL =
      " State=UP MaxTime=UNLIMITED DisableRootJobs=NO PreemptMode=OFF PriorityTier=5\n";

  private boolean mps;
  private List<List<String>> qos = List.of();

  private Preconditions preconditions(String preemptType, String own, String other) {
    Controller controller = mock(Controller.class);
    when(controller.config())
        .thenReturn(
            Map.of("SelectType", "select/cons_tres", "PreemptType", "preempt/" + preemptType));
    when(controller.partitions())
        .thenReturn(
            Partition.parse(
                ("PartitionName=gpukeeper " + own + USUAL)
                    + ("PartitionName=main " + other + USUAL)
                    + "PartitionName=elsewhere PreemptMode=CANCEL PriorityTier=0\n"));
    when(controller.qosPreemption()).thenReturn(qos);
    return Preconditions.read(
        controller,
        POLICY,
        new SlurmNode(
            "node1",
            Set.of(),
            "",
            Instant.EPOCH,
            false,
            6818,
            "",
            List.of("main", "gpukeeper"),
            List.of(),
            Set.of(),
            0,
            mps,
            8,
            99));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          none           | State=DOWN              | ''                                      | has State=DOWN
          none           | OverSubscribe=EXCLUSIVE | ''                                      | is exclusive
          none           | Exclusive=USER          | ''                                      | is exclusive
          none           | ''                      | ExclusiveUser=YES                       | never share
          partition_prio | ''                      | PriorityTier=1 PreemptMode=GANG,SUSPEND | would preempt
          partition_prio | PreemptMode=REQUEUE     | PriorityTier=9                          | could preempt
          """)
  void whatForbidsPlaceholders(String preemptType, String own, String other, String finding) {
    assertThat(preconditions(preemptType, own, other).obstacles())
        .singleElement()
        .satisfies(obstacle -> assertThat(obstacle.finding()).contains(finding));
  }

  @Test
  void onlyTheNodesOwnPartitionsCount() {
    assertThat(preconditions("partition_prio", "", "PriorityTier=1"))
        .isEqualTo(new Preconditions(List.of(), null, false, false));
    assertThat(preconditions("partition_prio", "", "PreemptMode=CANCEL"))
        .isEqualTo(new Preconditions(List.of(), "main", false, false));
  }

  @Test
  void mpsIgnoresAHeldGpu() {
    mps = true;
    assertThat(preconditions("none", "", "").obstacles()).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({
    "'', cluster, low, 0",
    "low, cluster, low, 1",
    "'', within, low, 1",
    "'', cluster, 'low,fence', 1"
  })
  void theQosMustNeitherPreemptNorBePreempted(String preys, String mode, String others, int count) {
    qos = List.of(List.of("fence", preys, mode), List.of("high", others, "cluster"));
    assertThat(preconditions("qos", "", "").obstacles()).hasSize(count);
  }
}
