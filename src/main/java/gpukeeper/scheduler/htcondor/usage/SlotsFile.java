package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What the startd said of its slots, as {@code gpukeeper-job-names} wrote it down.
 *
 * @param devices lines of the slots' ads that tell which card an id is
 * @param hooks the paths of the site's job hooks
 * @param error why the startd could not be asked
 */
public record SlotsFile(
    List<Claim> claims, String devices, Set<String> hooks, @Nullable String error) {
  static final SlotsFile EMPTY = new SlotsFile(List.of(), "", Set.of(), null);

  private static final String HEADER = "gpukeeper-slots 1\n";
  private static final Pattern JOB =
      Pattern.compile("(\\d{1,10})-(\\d{1,18}) (\\S+) (\\S+) \\d+ (\\S+) (.+)");

  /** A starter, by its pid and start, and the job with GPUs that it runs. */
  public record Claim(
      long starter, long started, String slot, String job, String owner, List<String> gpus) {}

  public static SlotsFile parse(String text) {
    if (!text.startsWith(HEADER)) {
      return new SlotsFile(
          List.of(), "", Set.of(), "The file is damaged, or from another version of gpukeeper.");
    }
    List<Claim> claims = new ArrayList<>();
    StringBuilder devices = new StringBuilder();
    Set<String> hooks = new HashSet<>();
    String error = null;
    for (String line : text.lines().toList()) {
      String[] words = line.split(" ", 2);
      String rest = words[words.length - 1];
      switch (words[0]) {
        case "job" -> addClaim(JOB.matcher(rest), claims);
        case "device" -> devices.append(rest).append('\n');
        case "hook" -> hooks.add(rest);
        case "error" -> error = Text.oneLine(rest, 500);
        default -> {}
      }
    }
    return new SlotsFile(List.copyOf(claims), devices.toString(), Set.copyOf(hooks), error);
  }

  private static void addClaim(Matcher job, List<Claim> claims) {
    if (job.matches() && !job.group(6).equals("-")) {
      claims.add(
          new Claim(
              Long.parseLong(job.group(1)),
              Long.parseLong(job.group(2)),
              job.group(3),
              job.group(4),
              job.group(5),
              ClassAd.items(job.group(6)).stream().distinct().toList()));
    }
  }
}
