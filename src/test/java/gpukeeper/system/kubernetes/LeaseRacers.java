package gpukeeper.system.kubernetes;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.daemon.Schedulers;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.brake.Brake;
import gpukeeper.enforce.brake.FakeCluster;
import gpukeeper.installation.Installation;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Usage, inside a cluster: turn|fence NODE... The real brake of each node asks at the same moment,
 * and the names of those that may go on are printed.
 */
final class LeaseRacers {
  private LeaseRacers() {}

  public static void main(String[] arguments) throws Exception {
    List<String> nodes = List.of(arguments).subList(1, arguments.length);
    CyclicBarrier start = new CyclicBarrier(nodes.size());
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Callable<String>> racers =
        nodes.stream().map(node -> racer(node, arguments[0].equals("turn"), start)).toList();
    for (Future<String> answer : threads.invokeAll(racers)) {
      System.out.print(answer.get());
    }
    System.exit(0);
  }

  private static Callable<String> racer(String node, boolean turn, CyclicBarrier start) {
    String folder = "/var/lib/racers/" + node;
    Settings settings =
        Settings.despiteMistakes(
            Schedulers.SETTINGS,
            null,
            Map.of(Setting.STATE_DIR, folder, Setting.RUN_DIR, folder),
            Map.of("GPUKEEPER_KUBERNETES_NODE", node, "GPUKEEPER_KUBERNETES_NAMESPACE", "gpus"));
    Actions actions = new Actions(false, step -> System.err.println(node + ": " + step.text()));
    Brake brake = Schedulers.healer("kubernetes", new Installation(settings), actions).brake();
    return () -> {
      start.await();
      boolean goesOn =
          turn
              ? brake.takeTurn().isEmpty()
              : !brake
                  .limit(FakeCluster.failedByRule(), new FakeCluster.Ledger())
                  .fenced()
                  .isEmpty();
      return goesOn ? node + "\n" : "";
    };
  }
}
