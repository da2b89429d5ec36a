package gpukeeper.scheduler.slurm.fence;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a placeholder job is for. A job cannot ask for a given GPU, so there is one for every GPU.
 * Those that get a fenced one stay; the spares leave by themselves, even if no pass follows.
 *
 * @param keeps the indices on which it stays
 * @param after the job whose end it waits for, or {@link #AT_ONCE}
 */
record Placeholder(Set<Integer> keeps, long after) {
  static final long AT_ONCE = 0;
  static final int MEGABYTES = 16;

  /** A spare that left at once would hand its GPU to the next placeholder, and so on for all. */
  static final int SPARE_SECONDS = 5;

  private static final Pattern COMMENT =
      Pattern.compile("keeps (\\d{1,4}(?:,\\d{1,4})*+)(?: after (\\d{1,18}))?(?::.*)?");

  /** Read back from the job's comment. A job with any other comment keeps nothing. */
  static Placeholder of(String comment) {
    Matcher parts = COMMENT.matcher(comment);
    if (!parts.matches()) {
      return new Placeholder(Set.of(), AT_ONCE);
    }
    return new Placeholder(
        Stream.of(parts.group(1).split(",", -1)).map(Integer::valueOf).collect(toSet()),
        parts.group(2) == null ? AT_ONCE : Long.parseLong(parts.group(2)));
  }

  static String jobName(String node) {
    return "gpukeeper-hold-" + node;
  }

  String comment(String why) {
    return "keeps " + list(keeps, ",") + (after == AT_ONCE ? "" : " after " + after) + ": " + why;
  }

  List<String> sbatch(
      FencePolicy policy, String node, int gpus, String why, Map<Long, String> jobNames) {
    List<String> words =
        new ArrayList<>(
            List.of(
                "sbatch",
                "--partition=" + policy.partition(),
                "--job-name=" + jobName(node),
                "--nodelist=" + node,
                "--gres=gpu:1",
                "--ntasks=1",
                "--mem=" + MEGABYTES + "M",
                "--time=UNLIMITED",
                "--no-requeue",
                "--export=NIL",
                "--chdir=/",
                "--output=/dev/null",
                "--comment=" + comment(why)));
    if (policy.account() != null) {
      words.add("--account=" + policy.account());
    }
    if (policy.qos() != null) {
      words.add("--qos=" + policy.qos());
    }
    if (after != AT_ONCE) {
      words.add("--dependency=afterany:" + jobNames.getOrDefault(after, Long.toString(after)));
    }
    words.add("--wrap=" + script(gpus));
    return words;
  }

  /** It names the GPUs to leave, so that a placeholder that cannot tell where it is stays. */
  String script(int gpus) {
    List<Integer> others =
        IntStream.range(0, gpus).filter(index -> !keeps.contains(index)).boxed().toList();
    String leave =
        "case $SLURM_JOB_GPUS in %s) exec sleep %d;; esac; "
            .formatted(list(others, "|"), SPARE_SECONDS);
    return (others.isEmpty() ? "" : leave) + "exec sleep infinity";
  }

  static String list(Collection<? extends Number> numbers, String separator) {
    return numbers.stream()
        .map(Number::longValue)
        .sorted()
        .map(String::valueOf)
        .collect(joining(separator));
  }
}
