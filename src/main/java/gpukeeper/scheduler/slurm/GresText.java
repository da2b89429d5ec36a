package gpukeeper.scheduler.slurm;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Slurm's summaries of resources, such as {@code gpu:a100:2(IDX:0,3),shard:4(0/4,4/4)}. */
final class GresText {
  private static final int MOST_GPUS = 1024;
  private static final Pattern ITEM = Pattern.compile("(?:[^,()]++|\\([^()]*+\\))++");
  private static final Pattern COUNTED =
      Pattern.compile("([^:]+):(?:.*:)?(\\d{1,9})[KMG]?(?:\\(([^()]*)\\))?");
  private static final Pattern RANGE = Pattern.compile("(\\d{1,4})(?:-(\\d{1,4}))?");

  private record Item(int count, String detail) {}

  private GresText() {}

  /** Over all types of that resource, and at most 1024. */
  static int count(String text, String name) {
    return (int) Math.min(MOST_GPUS, items(text, name).stream().mapToLong(Item::count).sum());
  }

  /** The indices of the GPUs that are taken whole. */
  static NavigableSet<Integer> gpuIndices(String text) {
    NavigableSet<Integer> indices = new TreeSet<>();
    for (Item item : items(text, "gpu")) {
      Matcher range = RANGE.matcher(item.detail().startsWith("IDX:") ? item.detail() : "");
      while (range.find()) {
        int first = Integer.parseInt(range.group(1));
        int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
        IntStream.rangeClosed(first, Math.min(last, MOST_GPUS - 1)).forEach(indices::add);
      }
    }
    return indices;
  }

  /** The GPUs of which a shard is taken. It is all of them if the text does not tell which. */
  static NavigableSet<Integer> shardedIndices(String text, int gpus) {
    NavigableSet<Integer> indices = new TreeSet<>();
    for (Item item : items(text, "shard")) {
      String[] uses = item.detail().split(",", -1);
      IntStream.range(0, item.count() == 0 ? 0 : gpus)
          .filter(index -> uses.length != gpus || !uses[index].matches("[0-]/\\d+"))
          .forEach(indices::add);
    }
    return indices;
  }

  private static List<Item> items(String text, String name) {
    List<Item> items = new ArrayList<>();
    Matcher item = ITEM.matcher(text);
    while (item.find()) {
      Matcher parts = COUNTED.matcher(item.group());
      if (parts.matches() && parts.group(1).equals(name)) {
        String detail = parts.group(3) == null ? "" : parts.group(3);
        items.add(new Item(Integer.parseInt(parts.group(2)), detail));
      }
    }
    return items;
  }
}
