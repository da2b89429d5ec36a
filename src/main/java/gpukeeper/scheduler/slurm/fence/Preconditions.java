package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.Partition;
import gpukeeper.scheduler.slurm.SlurmNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What the cluster's settings allow on one node.
 *
 * @param obstacles each forbids placeholders altogether
 * @param outrankedBy a partition whose queue could take a GPU before a waiting placeholder does
 * @param prologAtAllocation whether Slurm runs the prolog even for a job that starts nothing
 */
public record Preconditions(
    List<Obstacle> obstacles,
    @Nullable String outrankedBy,
    boolean canReboot,
    boolean prologAtAllocation) {
  /** For a node with nothing to fence, where the controller is not asked. */
  static final Preconditions UNASKED = new Preconditions(List.of(), null, false, false);

  /** A finding without its full stop, and the fix as a sentence. */
  public record Obstacle(String finding, String fix) {}

  public static Preconditions read(Controller controller, FencePolicy policy, SlurmNode node) {
    Map<String, String> config = controller.config();
    List<Partition> here =
        controller.partitions().stream()
            .filter(it -> node.partitions().contains(it.name()))
            .toList();
    List<Partition> others =
        here.stream().filter(it -> !it.name().equals(policy.partition())).toList();
    Partition own = here.stream().filter(it -> !others.contains(it)).findFirst().orElse(null);
    List<Obstacle> found = new ArrayList<>();
    if (own == null) {
      found.add(
          new Obstacle(
              "the node is in no partition " + policy.partition(),
              "Add the PartitionName line of `gpukeeper setup slurm` to slurm.conf."));
    } else {
      checkSettings(own, found);
      if (preemptsBy(config, "partition_prio")) {
        checkTiers(own, others, found);
      }
    }
    if (preemptsBy(config, "qos")) {
      checkQos(policy.qos(), policy.qos() == null ? List.of() : controller.qosPreemption(), found);
    }
    if (!config.getOrDefault("SelectType", "").endsWith("cons_tres")
        || (!others.isEmpty() && others.stream().allMatch(Partition::exclusive))) {
      found.add(
          new Obstacle(
              "jobs here never share the node",
              "Set slurm.fence to drain, and use the permanent fence for a card that stays out."));
    }
    if (node.mps()) {
      found.add(
          new Obstacle(
              "mps jobs start on a GPU that another job holds",
              "Use shard in place of mps, or set slurm.fence to drain."));
    }
    return new Preconditions(
        found,
        own == null ? null : first(others, it -> it.tier() >= own.tier()),
        config.containsKey("RebootProgram"),
        config.getOrDefault("PrologFlags", "").contains("Alloc"));
  }

  private static void checkSettings(Partition own, List<Obstacle> found) {
    String name = "partition " + own.name();
    for (String needed : List.of("State=UP", "MaxTime=UNLIMITED", "DisableRootJobs=NO")) {
      String key = needed.substring(0, needed.indexOf('='));
      String actual = key + "=" + own.get(key);
      if (!actual.equals(needed)) {
        found.add(new Obstacle(name + " has " + actual, "Give it " + needed + "."));
      }
    }
    if (own.exclusive()) {
      found.add(
          new Obstacle(
              name + " is exclusive, so one placeholder would take the whole node",
              "Give it OverSubscribe=NO and no Exclusive setting."));
    }
  }

  private static void checkTiers(Partition own, List<Partition> others, List<Obstacle> found) {
    String victim = first(others, it -> it.preemptable() && it.tier() < own.tier());
    if (victim != null) {
      found.add(
          new Obstacle(
              "placeholders would preempt the jobs of partition " + victim,
              "Give partition " + own.name() + " the PriorityTier of the lowest preemptable one."));
    }
    String rival = first(others, it -> own.preemptable() && it.tier() > own.tier());
    if (rival != null) {
      found.add(
          new Obstacle(
              "the jobs of partition " + rival + " could preempt the placeholders",
              "Give partition " + own.name() + " PreemptMode=OFF."));
    }
  }

  private static void checkQos(
      @Nullable String own, List<List<String>> rows, List<Obstacle> found) {
    boolean harmless =
        rows.stream()
            .anyMatch(
                row ->
                    row.get(0).equalsIgnoreCase(own)
                        && row.get(1).isEmpty()
                        && !row.get(2).contains("within"));
    boolean prey =
        rows.stream()
            .flatMap(row -> List.of(row.get(1).split(",", -1)).stream())
            .anyMatch(victim -> victim.equalsIgnoreCase(own));
    if (!harmless || prey) {
      found.add(
          new Obstacle(
              "under preempt/qos the placeholders could preempt jobs or be preempted",
              "Set slurm.qos to a QOS of root's that preempts none and that none preempts."));
    }
  }

  private static boolean preemptsBy(Map<String, String> config, String plugin) {
    return config.getOrDefault("PreemptType", "").equals("preempt/" + plugin);
  }

  private static @Nullable String first(List<Partition> partitions, Predicate<Partition> test) {
    return partitions.stream().filter(test).map(Partition::name).findFirst().orElse(null);
  }
}
