package gpukeeper.scheduler.slurm.fence;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import gpukeeper.util.Program;
import gpukeeper.util.Shell;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.LongFunction;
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
public record Placeholder(Set<Integer> keeps, long after) {
  static final long AT_ONCE = 0;
  static final int MEGABYTES = 16;

  /** A spare that left at once would hand its GPU to the next placeholder, and so on for all. */
  static final int SPARE_SECONDS = 5;

  /** Short, since no job starts that would run into a reservation. One that stays is prolonged. */
  private static final int MINUTES = 10;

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
      FencePolicy policy, String node, Step.Submit submit, LongFunction<String> jobName) {
    List<String> words = new ArrayList<>(List.of("sbatch"));
    words.addAll(request(policy, node, submit.type()));
    words.addAll(List.of("--no-requeue", "--export=NIL", "--output=/dev/null"));
    words.add("--comment=" + comment(submit.why()));
    if (after != AT_ONCE) {
      words.add("--dependency=afterany:" + jobName.apply(after));
    }
    words.add("--wrap=" + script(submit.gpus()));
    return words;
  }

  /** One that runs nothing. {@code salloc} must live until it starts, so it is left behind. */
  List<String> salloc(FencePolicy policy, String node, Step.Submit submit) {
    List<String> words =
        new ArrayList<>(List.of("sh", "-c", "setsid -f \"$@\" >/dev/null 2>&1", "sh", "salloc"));
    words.addAll(request(policy, node, submit.type()));
    words.addAll(List.of("--no-shell", "--immediate=120", "--comment=" + comment(submit.why())));
    return words;
  }

  /** The command that asks whether Slurm would accept one. */
  public static List<String> trial(FencePolicy policy, String node, String type) {
    List<String> words = new ArrayList<>(List.of("sbatch", "--test-only", "--wrap=true"));
    words.addAll(request(policy, node, type));
    return words;
  }

  /** It names the GPU's type wherever there is one, since submit filters often demand that. */
  private static List<String> request(FencePolicy policy, String node, String type) {
    List<String> words =
        new ArrayList<>(
            List.of(
                "--partition=" + policy.partition(),
                "--job-name=" + jobName(node),
                "--nodelist=" + node,
                "--gres=gpu:" + (type.isEmpty() ? "" : type + ":") + 1,
                "--ntasks=1",
                "--mem=" + MEGABYTES + "M",
                "--time=" + MINUTES,
                "--chdir=/"));
    if (policy.account() != null) {
      words.add("--account=" + policy.account());
    }
    if (policy.qos() != null) {
      words.add("--qos=" + policy.qos());
    }
    return words;
  }

  /** It names the GPUs to leave, so that a placeholder that cannot tell where it is stays. */
  private String script(int gpus) {
    List<Integer> others =
        IntStream.range(0, gpus).filter(index -> !keeps.contains(index)).boxed().toList();
    String leave =
        "case $SLURM_JOB_GPUS in %s) exec sleep %d;; esac; "
            .formatted(list(others, "|"), SPARE_SECONDS);
    String scontrol = Program.onPath("scontrol").map(Path::toString).orElse("scontrol");
    return (others.isEmpty() ? "" : leave)
        + Shell.word(scontrol)
        + " update jobid=$SLURM_JOB_ID timelimit=UNLIMITED; exec sleep infinity";
  }

  static String list(Collection<? extends Number> numbers, String separator) {
    return numbers.stream()
        .map(Number::longValue)
        .sorted()
        .map(String::valueOf)
        .collect(joining(separator));
  }
}
