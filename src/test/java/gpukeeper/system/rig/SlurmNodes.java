package gpukeeper.system.rig;

import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Makes a {@link SlurmCluster} one of many nodes, each with a slurmd of its own and two GPUs. */
public final class SlurmNodes {
  private SlurmNodes() {}

  public static List<String> names(int count) {
    return IntStream.rangeClosed(1, count).mapToObj(number -> "node" + number).toList();
  }

  /** Besides them it has a node without GPUs, which never comes up. */
  public static SlurmCluster start(
      DebianRoot root, int count, Consumer<SlurmCluster> prepare, Path... shared) {
    String more =
        """
        NodeName=node[2-%1$d] NodeAddr=127.0.0.1 Port=[17002-%2$d] CPUs=32 RealMemory=32000 Gres=gpu:rtx8000:2
        NodeName=cpu1 NodeAddr=127.0.0.1 Port=17000
        PartitionName=all Nodes=ALL
        """
            .formatted(count, 17000 + count);
    SlurmCluster slurm =
        SlurmCluster.start(
            root,
            2,
            more,
            cluster -> {
              cluster.edit(
                  "slurm.conf",
                  text ->
                      text.replace("/spool\n", "/spool/%n\n")
                          .replaceAll("slurmd\\.(log|pid)", "slurmd-%n.$1"));
              prepare.accept(cluster);
            },
            shared);
    slurm.startOrClose(
        () -> {
          slurm.run("bash", "-ec", "for n in {2.." + count + "}; do slurmd -N node$n; done").text();
          slurm.await(
              count + " idle nodes",
              Host.PATIENCE,
              () ->
                  slurm.run("sinfo", "-h", "-N", "-p", "all", "-o", "%T").lines().stream()
                          .filter("idle"::equals)
                          .count()
                      == count);
        });
    return slurm;
  }
}
