package gpukeeper.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import gpukeeper.util.SafeFiles;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.zip.CRC32;

/**
 * Holds lines that their own file cannot take. A reserve is filled with zeros while there is room,
 * and is later written in place, which a full disk allows. Each line begins with its checksum, and
 * a zero byte ends the last.
 */
final class SpareFile {
  private static final int STEP = 64 << 10;
  private static final int CHECKSUM_LENGTH = 9;
  private static final int LONGEST_LINE = 4 << 20;

  private final Path file;
  private final int reserveBytes;
  private final Disk disk;
  private final Set<String> held = new HashSet<>();
  private long end;
  private boolean used;

  /** With no {@code reserveBytes} it grows as needed, and is there only while it is used. */
  SpareFile(Path file, int reserveBytes, Disk disk) {
    this.file = file;
    this.reserveBytes = reserveBytes;
    this.disk = disk;
  }

  boolean exists() {
    return Files.exists(file, NOFOLLOW_LINKS);
  }

  boolean isUsed() {
    return used;
  }

  /** Its intact lines. {@link #add} goes on after them. */
  List<String> read(Consumer<String> warn) {
    List<String> lines = new ArrayList<>();
    end = 0;
    if (exists()) {
      try (InputStream in = new BufferedInputStream(SafeFiles.open(file))) {
        readLines(in, lines);
      } catch (IOException e) {
        warn.accept(JobFiles.cannotRead(file, e) + ", so its jobs are left out.");
      }
    }
    held.clear();
    held.addAll(lines);
    return lines;
  }

  private void readLines(InputStream in, List<String> lines) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    long position = 0;
    for (int next = in.read(); next > 0 && bytes.size() < LONGEST_LINE; next = in.read()) {
      used = true;
      position++;
      if (next != '\n') {
        bytes.write(next);
        continue;
      }
      String stored = bytes.toString(UTF_8);
      String line = stored.substring(Math.min(CHECKSUM_LENGTH, stored.length()));
      if (stored.startsWith(checksum(line))) {
        lines.add(line);
        end = position;
      }
      bytes.reset();
    }
  }

  /** Adds as many as it can of those that it lacks. Returns whether it now has them all. */
  boolean add(Collection<String> lines) {
    if (reserveBytes > 0 && !exists()) {
      return false;
    }
    try (FileChannel channel = disk.open(file)) {
      if (channel.size() < end) {
        forget();
      }
      List<String> lacking = lines.stream().filter(line -> !held.contains(line)).toList();
      for (String line : lacking) {
        byte[] bytes = (checksum(line) + line + "\n\0").getBytes(UTF_8);
        if (reserveBytes > 0 && end + bytes.length > channel.size()) {
          break;
        }
        used = true;
        disk.write(file, channel, bytes, end);
        end += bytes.length - 1;
        held.add(line);
      }
      if (!lacking.isEmpty()) {
        disk.sync(file, channel);
      }
    } catch (IOException troubleHereToo) {
      // The caller tells of the first trouble, and comes again.
    }
    return held.containsAll(lines);
  }

  /** Leaves only this line in each, or else none, since an old one would pass for the latest. */
  static void replaceAll(List<SpareFile> spares, String line) throws IOException {
    List<SpareFile> failed = new ArrayList<>();
    // An intact copy is put at risk only when there is another.
    for (SpareFile spare :
        spares.stream().sorted(Comparator.comparing(it -> !it.held.isEmpty())).toList()) {
      spare.forget();
      if (!spare.add(List.of(line))) {
        failed.add(spare);
      }
    }
    clearAll(failed);
  }

  /** One that fails does not keep the others from it. */
  static void clearAll(List<SpareFile> spares) throws IOException {
    IOException trouble = null;
    for (SpareFile spare : spares) {
      try {
        spare.clear();
      } catch (IOException e) {
        trouble = e;
      }
    }
    if (trouble != null) {
      throw trouble;
    }
  }

  private void clear() throws IOException {
    if (!used) {
      return;
    }
    forget();
    if (reserveBytes == 0) {
      disk.delete(file);
    } else if (exists()) {
      try (FileChannel channel = disk.open(file)) {
        writeZeros(channel, 0, channel.size());
        disk.sync(file, channel);
      }
    }
    used = false;
  }

  /** Takes at most a quarter of what a nearly full disk has left. */
  void reserve() throws IOException {
    if (reserveBytes == 0 || (exists() && Files.size(file) >= reserveBytes)) {
      return;
    }
    try (FileChannel channel = disk.open(file)) {
      long size = channel.size();
      long room = size + file.toFile().getUsableSpace();
      writeZeros(channel, size, Math.min(reserveBytes, room / 4));
    }
  }

  private void writeZeros(FileChannel channel, long from, long to) throws IOException {
    for (long at = from; at < to; at += STEP) {
      disk.write(file, channel, new byte[(int) Math.min(STEP, to - at)], at);
    }
  }

  private void forget() {
    held.clear();
    end = 0;
  }

  private static String checksum(String line) {
    CRC32 crc = new CRC32();
    crc.update(line.getBytes(UTF_8));
    return HexFormat.of().toHexDigits((int) crc.getValue()) + " ";
  }
}
