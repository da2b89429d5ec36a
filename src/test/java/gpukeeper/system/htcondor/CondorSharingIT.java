package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.id;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.scheduler.htcondor.discovery.Sharing;
import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code discovery} around the real program, and the pools that come of it. */
@Execution(ExecutionMode.CONCURRENT)
class CondorSharingIT {
  private static final String PROGRAM = "/usr/libexec/condor/condor_gpu_discovery";
  static final String SHARED =
      "MACHINE_RESOURCE_INVENTORY_GPUs = /opt/gpukeeper/bin/gpukeeper discovery --copies 2"
          + " --divide-memory -- $(LIBEXEC)/condor_gpu_discovery -properties"
          + " $(GPU_DISCOVERY_EXTRA)";

  @ParameterizedTest
  @EnumSource
  void jobsShareGpusWhereHtcondorAllowsAndAFenceTakesAllShares(DebianRoot root, @TempDir Path dir) {
    try (FencedPool node = new FencedPool(root, dir, FencedPool.cards(dir, 2), SHARED)) {
      boolean honoured = Sharing.honoursDuplicateIds(node.pool.run("condor_version").text());
      assertThat(honoured).isEqualTo(root == DebianRoot.FORKY);
      List<String> shares = honoured ? List.of(id(0), id(0), id(1), id(1)) : List.of(id(0), id(1));
      node.awaitSlot(shares.size() + " 23830", "GPUs", "GPUs_GlobalMemoryMb");

      node.daemon.start();
      node.submit(shares.size() + 6, 1);
      assertThat(node.awaitStarted(shares.size())).containsExactlyInAnyOrderElementsOf(shares);
      node.lose(0);
      node.enforce();
      node.letJobsEnd();
      assertThat(node.awaitEnds()).containsOnly("0 1");
      assertThat(node.started().stream().skip(shares.size())).hasSize(6).containsOnly(id(1));

      theOutputIsThatOfTheProgramsOwnRepeat(node.pool);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aLostCardTakesItsMigInstancesAlong(DebianRoot root, @TempDir Path dir) {
    String mig = "GPU_DISCOVERY_EXTRA = -simulate:7,1";
    try (FencedPool node = new FencedPool(root, dir, FencedPool.cards(dir, 1), mig)) {
      node.awaitSlot("2", "GPUs");
      node.daemon.start();
      node.lose(0);
      assertThat(node.enforce()).contains("MIG-a0223300-", "MIG-a0223301-");
      node.awaitSlot("0", "GPUs");
    }
  }

  private static void theOutputIsThatOfTheProgramsOwnRepeat(CondorPool pool) {
    for (String flags :
        List.of(
            "-extra -simulate:4,3",
            "-properties -not-nested -by-index -simulate:4,2",
            "-properties -simulate:5,1",
            "-properties -config -not-nested -simulate:7,1",
            "-properties")) {
      assertThat(run(pool, "gpukeeper discovery --copies 3 -- " + PROGRAM + " " + flags))
          .isEqualTo(run(pool, PROGRAM + " -repeat 3 " + flags));
    }
    String flat = PROGRAM + " -properties -not-nested -simulate:7,1";
    assertThat(run(pool, "gpukeeper discovery --copies 2 --order depth --divide-memory -- " + flat))
        .isEqualTo(
            run(pool, flat + " -repeat 2 -packed")
                .replace("Mb=20086", "Mb=10043")
                .replace("Mb=20082", "Mb=10041"));
  }

  private static String run(CondorPool pool, String words) {
    return pool.runAs("condor", words.split(" ", -1)).text();
  }
}
