package gpukeeper.jobs;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Real files on a disk that a test can fill, or kill the daemon over.
 *
 * <pre>{@code
 * JobFiles files = new JobFiles(stateFolder, runFolder, disk);
 * disk.fill(stateFolder, 100);
 * disk.free();
 * }</pre>
 */
final class FaultyDisk extends Disk {
  /** No code of the daemon runs after it. */
  static final class Killed extends Error {
    private static final long serialVersionUID = 1;
  }

  private final Map<Path, Long> bytesLeft = new HashMap<>();
  private final BitSet unsyncedInLog = new BitSet();
  private final BitSet lostFromLog = new BitSet();
  private int syncsToFail;
  private int changesToLive = -1;

  /** Files below the folder grow by so many bytes more, and then can only be written in place. */
  void fill(Path folder, long left) {
    bytesLeft.put(folder, left);
  }

  void free() {
    bytesLeft.clear();
    syncsToFail = 0;
  }

  void failSyncs(int count) {
    syncsToFail = count;
  }

  /** The change after so many throws {@link Killed}, and a write is then half done. */
  void killAfter(int changes) {
    changesToLive = changes;
  }

  /** Whether a failed sync has left bytes of the log that only seem to be on the disk. */
  boolean logLacksBytes() {
    return !lostFromLog.isEmpty();
  }

  @Override
  void write(Path file, FileChannel channel, byte[] bytes, long position) throws IOException {
    boolean dies = changesToLive-- == 0;
    long length = dies ? bytes.length / 2 : bytes.length;
    long inPlace = Math.max(0, channel.size() - position);
    for (Path full : List.copyOf(bytesLeft.keySet())) {
      if (file.startsWith(full)) {
        length = Math.min(length, inPlace + bytesLeft.get(full));
        bytesLeft.merge(full, -Math.max(0, length - inPlace), Long::sum);
      }
    }
    super.write(file, channel, Arrays.copyOf(bytes, (int) length), position);
    if (file.endsWith(JobLog.NAME)) {
      unsyncedInLog.set((int) position, (int) (position + length));
    }
    if (dies) {
      throw new Killed();
    }
    if (length < bytes.length) {
      throw new IOException("No space left on device");
    }
  }

  @Override
  void sync(Path file, FileChannel channel) throws IOException {
    live();
    boolean fails = syncsToFail > 0;
    if (file.endsWith(JobLog.NAME)) {
      if (fails) {
        lostFromLog.or(unsyncedInLog);
      } else {
        lostFromLog.andNot(unsyncedInLog);
      }
      unsyncedInLog.clear();
    }
    if (fails) {
      syncsToFail--;
      throw new IOException("Input/output error");
    }
  }

  @Override
  void move(Path from, Path to) throws IOException {
    live();
    super.move(from, to);
  }

  @Override
  void delete(Path file) throws IOException {
    live();
    super.delete(file);
  }

  private void live() {
    if (changesToLive-- == 0) {
      throw new Killed();
    }
  }
}
