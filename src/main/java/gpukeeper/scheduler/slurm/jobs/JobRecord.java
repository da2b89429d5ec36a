package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.jobs.Job;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job, as the prolog and the epilog wrote it down.
 *
 * @param file the record's name
 * @param number the job id of this very task, which users of an array seldom see
 * @param start by the calendar as it was set then, which {@link RunTimes} trusts last
 */
record JobRecord(String file, String number, Instant start, Map<String, String> values) {
  private static final Pattern NAME = Pattern.compile("(\\d{1,10})-(\\d{1,13})\\.job");

  /** A line without its end is still being written. */
  private static final Pattern LINE = Pattern.compile("(?md)^([a-z]+)=(.*)\\n");

  private static final Pattern INDEX = Pattern.compile("\\b\\d{1,4}\\b");

  static Optional<JobRecord> parse(String file, String text) {
    Matcher name = NAME.matcher(file);
    Map<String, String> values = new HashMap<>();
    LINE.matcher(text).results().forEach(line -> values.put(line.group(1), line.group(2)));
    if (!name.matches() || !values.containsKey("node")) {
      return Optional.empty();
    }
    Instant start = Instant.ofEpochMilli(Long.parseLong(name.group(2)));
    return Optional.of(new JobRecord(file, name.group(1), start, Map.copyOf(values)));
  }

  String key() {
    return "slurm-" + number + "-" + start.toEpochMilli();
  }

  /** The empty text if the record has none. */
  String value(String name) {
    return values.getOrDefault(name, "");
  }

  /** {@code 123_4} for a task of an array, once the controller has said so. */
  String id() {
    return value("id").isEmpty() ? number : value("id");
  }

  @Nullable Instant end() {
    String end = value("end");
    return end.matches("\\d{1,13}") ? Instant.ofEpochMilli(Long.parseLong(end)) : null;
  }

  /** A time in hundredths of a second since a boot. Records of version 1 have none. */
  OptionalLong ticks(String name) {
    String ticks = value(name);
    return ticks.matches("\\d{1,11}")
        ? OptionalLong.of(Long.parseLong(ticks))
        : OptionalLong.empty();
  }

  Job.Names names() {
    String globalId = value("cluster").isEmpty() ? "" : value("cluster") + ":" + number;
    return new Job.Names(id(), value("user"), "", value("account"), value("partition"), globalId);
  }

  /** Whether it is known to have whole GPUs, not shards or MPS shares. */
  boolean hasWholeGpus() {
    return value("shares").equals("no");
  }

  /** Slurm's indices of its GPUs. */
  List<Integer> indices() {
    return INDEX.matcher(value("gpus")).results().map(i -> Integer.valueOf(i.group())).toList();
  }

  /** Its devices' UUIDs, where Slurm gave them: always for detected MIG instances. */
  List<String> uuids() {
    return Pattern.compile(",")
        .splitAsStream(value("visible"))
        .filter(name -> name.startsWith("GPU-") || name.startsWith("MIG-"))
        .toList();
  }
}
