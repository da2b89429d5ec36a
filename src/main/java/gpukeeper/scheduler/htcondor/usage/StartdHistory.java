package gpukeeper.scheduler.htcondor.usage;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.host.SmallFiles;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Follows {@code STARTD_HISTORY} across its rotations, for the price of one stat a look. */
final class StartdHistory {
  /** A job may have an attribute of any length, but none that is read here. */
  private static final int LONGEST_LINE = 4096;

  private final Path file;
  private Map<Object, Long> offsets = Map.of();
  private String version = "";

  StartdHistory(Path file) {
    this.file = file;
  }

  Path file() {
    return file;
  }

  /** The entries that have not been given yet, of starters that lasted until {@code since}. */
  List<HistoryEntry> read(Instant since) throws IOException {
    List<HistoryEntry> entries = new ArrayList<>();
    try {
      BasicFileAttributes latest = Files.readAttributes(file, BasicFileAttributes.class);
      String now = latest.fileKey() + " " + latest.size();
      if (!now.equals(version)) {
        Map<Object, Long> reached = new HashMap<>();
        for (Path part : parts()) {
          read(part, since, reached, entries);
        }
        offsets = reached;
        version = now;
      }
      return entries;
    } catch (NoSuchFileException noJobYetOrRotating) {
      return List.of();
    }
  }

  /** Oldest first. A rotated one ends in its date. */
  private List<Path> parts() {
    String rotated = file.getFileName() + ".";
    return Stream.concat(
            SmallFiles.names(Objects.requireNonNull(file.getParent())).stream()
                .filter(name -> name.startsWith(rotated))
                .filter(name -> name.substring(rotated.length()).matches("\\d{8}T\\d{6}"))
                .sorted()
                .map(file::resolveSibling),
            Stream.of(file))
        .toList();
  }

  private void read(Path part, Instant since, Map<Object, Long> reached, List<HistoryEntry> entries)
      throws IOException {
    BasicFileAttributes found = Files.readAttributes(part, BasicFileAttributes.class);
    Instant written = found.lastModifiedTime().toInstant();
    long offset = offsets.getOrDefault(found.fileKey(), 0L);
    offset = offset > found.size() ? 0 : offset;
    try (InputStream in = SafeFiles.open(part)) {
      if (written.isBefore(since)) {
        offset = found.size();
      }
      in.skipNBytes(offset);
      offset +=
          readAds(
              in,
              found.size() - offset,
              ad ->
                  HistoryEntry.of(ad, written)
                      .filter(entry -> !entry.goneBy().isBefore(since))
                      .ifPresent(entries::add));
    }
    reached.put(found.fileKey(), offset);
  }

  /** Returns the bytes up to the end of the last whole ad, which is a line of stars. */
  private static long readAds(InputStream in, long length, Consumer<ClassAd> ads)
      throws IOException {
    StringBuilder ad = new StringBuilder();
    byte[] line = new byte[LONGEST_LINE];
    byte[] block = new byte[8192];
    int filled = 0;
    long position = 0;
    long whole = 0;
    int count;
    while ((count = in.readNBytes(block, 0, (int) Math.min(block.length, length - position))) > 0) {
      for (int i = 0; i < count; i++) {
        position++;
        if (block[i] == '\n') {
          String text = new String(line, 0, filled, UTF_8);
          filled = 0;
          if (text.startsWith("***")) {
            ads.accept(new ClassAd(ad.toString()));
            ad.setLength(0);
            whole = position;
          } else if (HistoryEntry.ATTRIBUTES.matcher(text).lookingAt()) {
            ad.append(text).append('\n');
          }
        } else if (filled < line.length) {
          line[filled++] = block[i];
        }
      }
    }
    return whole;
  }
}
