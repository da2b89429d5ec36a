package gpukeeper.selftest.exercise;

import gpukeeper.selftest.exercise.BuiltInTest.Progress;
import gpukeeper.selftest.exercise.BuiltInTest.Report;
import gpukeeper.selftest.exercise.BuiltInTest.Request;
import gpukeeper.testing.CudaStandIn;
import gpukeeper.testing.Launcher;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Runs the built-in test, with its real child, on one of three stand-in cards. */
public final class Bench {
  public static final String CARD = "GPU-11111111-2222-3333-4444-555555555555";
  public static final String PEER = "GPU-aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee";
  public static final String OTHER = "GPU-99999999-9999-9999-9999-999999999999";

  public final CudaStandIn cuda;
  public final CudaStandIn.Device card;
  public final CudaStandIn.Device peer;
  public final Map<String, String> variables;
  public final List<Progress> progress = new ArrayList<>();
  public Duration length = Duration.ZERO;
  public Duration patience = Duration.ofMinutes(1);
  public BooleanSupplier stop = () -> false;

  public Bench(Path dir) {
    System.setProperty("gpukeeper.home", Launcher.SCRIPT.resolve("../..").normalize().toString());
    cuda = new CudaStandIn(dir);
    cuda.card(OTHER);
    peer = cuda.card(PEER);
    card = cuda.card(CARD);
    variables = new HashMap<>(cuda.environment());
  }

  /** For tests that signal the parent. The card hangs if there is a second argument. */
  public static void main(String[] arguments) {
    Bench bench = new Bench(Path.of(arguments[0]));
    bench.length = Duration.ofSeconds(5);
    bench.patience = arguments.length > 1 ? Duration.ofHours(1) : Duration.ofSeconds(8);
    if (arguments.length > 1) {
      bench.card.hangs();
    }
    bench.stop =
        () -> {
          bench.progress.forEach(step -> System.out.println(step.part()));
          bench.progress.clear();
          return false;
        };
    System.out.println(bench.run().result().outcome());
  }

  public Report run() {
    return run(CARD, null);
  }

  public Report runWithPeer() {
    return run(CARD, PEER);
  }

  public Report run(String uuid, @Nullable String other) {
    Request request = new Request(uuid, other, length);
    return new BuiltInTest(request, progress::add, stop, patience, variables).run();
  }
}
