package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.util.Shell;
import java.nio.file.Path;

/** The fixes that several findings share. */
final class Advice {
  static final String RECONFIG = "run `condor_reconfig`.";

  /** A reconfiguration leaves a cron job's running process alone. */
  static final String RESTART = "run `condor_restart -peaceful -daemon startd`.";

  private Advice() {}

  static String setUp(DoctorContext context) {
    return "Run `gpukeeper setup htcondor --run-dir "
        + word(context.runFolder().path().toAbsolutePath())
        + " > /etc/condor/config.d/50-gpukeeper.conf`, then "
        + RECONFIG;
  }

  /** Names the line that sets it. */
  static String where(String knob) {
    return " `condor_config_val -verbose " + knob + "` shows where it is set.";
  }

  static String callOurHook(DoctorContext context) {
    return "end that hook's script with the line `"
        + word(context.home().resolve("libexec/gpukeeper-job-exit"))
        + "`.";
  }

  /** As one word of a command that is to be pasted into a shell. */
  static String word(Path path) {
    return Shell.word(path.toString());
  }
}
