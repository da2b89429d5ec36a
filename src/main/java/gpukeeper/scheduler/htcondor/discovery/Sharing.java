package gpukeeper.scheduler.htcondor.discovery;

import gpukeeper.scheduler.htcondor.ClassAd;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Rewrites what {@code condor_gpu_discovery} printed, so that each GPU is there several times. */
public record Sharing(int copies, Order order, boolean divideMemory) {
  /** The startd hands out ids from the left. */
  public enum Order {
    /** {@code A, B, A, B}: every GPU gets a job before any gets a second. */
    BREADTH,
    /** {@code A, A, B, B}: one GPU fills before the next is used. */
    DEPTH
  }

  /** The output cannot be shared without a guess. The message names the cause and the remedy. */
  public static final class Refusal extends Exception {
    Refusal(String message) {
      super(message);
    }
  }

  /** The list has quotes, except with {@code -config}. The name follows {@code -tag}. */
  private static final Pattern DETECTED =
      Pattern.compile("(?dim)^[ \\t]*Detected\\w*[ \\t]*=[ \\t]*(\"?)([^\"\\r\\n]*)\\1[ \\t\\r]*$");

  /** Strings and comments come first, so that what they hold is passed over. */
  private static final Pattern MEMORY =
      Pattern.compile(
          "(?dim)\"(?:[^\"\\\\\\n]++|\\\\.)*+\"|^#.*"
              + "|(GlobalMemoryMb[ \\t]*=[ \\t]*)(\\d{1,18})(?=[ \\t\\r]*(?:[;\\]]|$))");

  private static final Pattern VERSION = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})\\.\\d");

  /**
   * Whether a startd runs several jobs on an id that is listed several times. Those from 23.8.1 up
   * to, but not including, 24.0.1 keep one copy.
   *
   * @param version such as {@code 23.9.6}, or all that {@code condor_version} prints
   * @throws IllegalArgumentException if that holds no version
   */
  public static boolean honoursDuplicateIds(String version) {
    Matcher number = VERSION.matcher(version);
    if (!number.find()) {
      throw new IllegalArgumentException("Not a version of HTCondor: " + version);
    }
    return Integer.parseInt(number.group(1)) != 23 || Integer.parseInt(number.group(2)) < 8;
  }

  /** Only the list of ids changes, and with {@link #divideMemory} each {@code GlobalMemoryMb}. */
  public String rewrite(String output) throws Refusal {
    List<MatchResult> lists = DETECTED.matcher(output).results().toList();
    if (lists.size() != 1) {
      throw new Refusal(
          "it printed "
              + lists.size()
              + " DetectedGPUs lines instead of one. Name condor_gpu_discovery after --, without"
              + " -cron.");
    }
    MatchResult list = lists.get(0);
    List<String> ids = ClassAd.items(list.group(2));
    if (ids.isEmpty() || ids.equals(List.of("0"))) {
      return output;
    }
    if (ids.size() == 1 && ids.get(0).matches("[\\d.]+")) {
      throw new Refusal("it printed a count of GPUs, and only ids can be shared. Let it list ids.");
    }
    if (ids.stream().distinct().count() < ids.size()) {
      throw new Refusal("it repeats the GPUs itself. Remove its -repeat or -divide.");
    }
    if (copies == 1) {
      return output;
    }
    String shared =
        output.substring(0, list.start(2))
            + String.join(", ", repeated(ids))
            + output.substring(list.end(2));
    return divideMemory ? MEMORY.matcher(shared).replaceAll(this::divided) : shared;
  }

  private List<String> repeated(List<String> ids) {
    List<String> all = new ArrayList<>();
    switch (order) {
      case BREADTH -> Collections.nCopies(copies, ids).forEach(all::addAll);
      case DEPTH -> ids.forEach(id -> all.addAll(Collections.nCopies(copies, id)));
    }
    return all;
  }

  /** Rounded down, so that the shares never promise more than the card has. */
  private String divided(MatchResult found) {
    return found.group(1) == null
        ? "$0"
        : found.group(1) + (Long.parseLong(found.group(2)) / copies);
  }
}
