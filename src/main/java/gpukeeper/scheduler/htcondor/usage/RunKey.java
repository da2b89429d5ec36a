package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable.Entry;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The end of a run's key, which names the process that the starter made for it.
 *
 * @param started in ticks, or in Unix time for a run that only the history tells of
 */
record RunKey(long pid, long started) {
  static final String SCHEDULER = "htcondor";

  private static final Pattern END = Pattern.compile("/(\\d{1,10})-(\\d{1,15})$");

  static RunKey of(Entry process) {
    return new RunKey(process.pid(), process.started());
  }

  static Optional<RunKey> in(String key) {
    Matcher end = END.matcher(key);
    return end.find()
        ? Optional.of(new RunKey(Long.parseLong(end.group(1)), Long.parseLong(end.group(2))))
        : Optional.empty();
  }

  /** What the keys of all the runs under one starter begin with. */
  static String prefix(String job, String starter) {
    return SCHEDULER + "/" + job + "/" + starter + "/";
  }

  String after(String prefix) {
    return prefix + pid + "-" + started;
  }
}
