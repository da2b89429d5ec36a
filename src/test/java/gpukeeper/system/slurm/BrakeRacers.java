package gpukeeper.system.slurm;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.daemon.Schedulers;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.brake.Brake;
import gpukeeper.enforce.brake.FakeCluster;
import gpukeeper.enforce.brake.FleetBrake;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.slurm.fleet.SlurmFleet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Usage, inside a cluster: turn|fence NODE... The real brake of each node asks at the same moment,
 * and the names of those that may go on are printed. Their steps and times go to standard error.
 */
final class BrakeRacers {
  private BrakeRacers() {}

  public static void main(String[] arguments) throws Exception {
    List<String> nodes = List.of(arguments).subList(1, arguments.length);
    CyclicBarrier start = new CyclicBarrier(nodes.size());
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      List<Callable<String>> racers =
          nodes.stream().map(node -> racer(node, arguments[0].equals("turn"), start)).toList();
      for (Future<String> answer : threads.invokeAll(racers)) {
        System.out.print(answer.get());
      }
    } finally {
      threads.shutdown();
    }
  }

  private static Callable<String> racer(String node, boolean turn, CyclicBarrier start) {
    String folder = "/var/lib/racers/" + node;
    Map<Setting<?>, String> flags = Map.of(Setting.STATE_DIR, folder, Setting.RUN_DIR, folder);
    Actions actions = new Actions(false, step -> System.err.println(node + ": " + step.text()));
    Brake brake =
        FleetBrake.of(
            new Installation(Settings.despiteMistakes(Schedulers.SETTINGS, null, flags, Map.of())),
            new SlurmFleet(actions, Map.of("SLURMD_NODENAME", node)),
            actions);
    return () -> {
      start.await();
      long began = System.nanoTime();
      boolean goesOn =
          turn
              ? brake.takeTurn().isEmpty()
              : !brake
                  .limit(FakeCluster.failedByRule(), new FakeCluster.Ledger())
                  .fenced()
                  .isEmpty();
      actions.note((System.nanoTime() - began) / 1_000_000 + " ms");
      return goesOn ? node + "\n" : "";
    };
  }
}
