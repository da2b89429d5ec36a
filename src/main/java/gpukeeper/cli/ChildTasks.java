package gpukeeper.cli;

import gpukeeper.daemon.Schedulers;
import gpukeeper.installation.OneShotScan;
import gpukeeper.selftest.exercise.Exercise;
import gpukeeper.source.nvml.ChildDrain;
import gpukeeper.source.nvml.CrashProbe;
import gpukeeper.source.nvml.ProcessExit;
import gpukeeper.util.ChildJvm;
import gpukeeper.util.Failure;

/** What a {@link ChildJvm} can be asked to do. These are no commands for people. */
final class ChildTasks {
  private ChildTasks() {}

  static int run(String task) {
    try {
      ChildJvm.answer(
          switch (task) {
            case OneShotScan.TASK ->
                OneShotScan.serve(request(OneShotScan.Request.class), Schedulers.SETTINGS);
            case CrashProbe.TASK -> CrashProbe.serve(request(CrashProbe.Request.class));
            case ChildDrain.TASK -> ChildDrain.serve(request(ChildDrain.Request.class));
            case Exercise.TASK -> Exercise.serve(request(Exercise.Order.class));
            default -> throw new Failure(Failure.USAGE, "See `gpukeeper --help`.");
          });
      return 0;
    } catch (RuntimeException e) {
      return Main.failed(e);
    }
  }

  private static <T> T request(Class<T> type) {
    return ChildJvm.request(type, () -> ProcessExit.now(Failure.GENERAL));
  }
}
