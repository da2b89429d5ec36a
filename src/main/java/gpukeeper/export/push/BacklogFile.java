package gpukeeper.export.push;

import gpukeeper.api.RunFolder;
import gpukeeper.util.SafeFiles;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/**
 * Hands the backlog to the next daemon, since mending a setting takes a restart. After its name and
 * version, it has the number of requests, and for each its time, its samples, its length and its
 * body.
 */
final class BacklogFile {
  private static final String FORMAT = "gpukeeper-push-backlog 1";
  private static final int LARGEST_BODY = 1 << 20;

  final Path path;

  BacklogFile(RunFolder folder) {
    path = folder.path().resolve("push.backlog");
  }

  /** Its series may have names. */
  void save(List<Backlog.Request> requests) throws IOException {
    Files.deleteIfExists(path);
    try (DataOutputStream out =
        new DataOutputStream(
            new BufferedOutputStream(
                Channels.newOutputStream(SafeFiles.create(path, SafeFiles.CLOSED))))) {
      out.writeUTF(FORMAT);
      out.writeInt(requests.size());
      for (Backlog.Request request : requests) {
        out.writeLong(request.madeAt);
        out.writeInt(request.samples);
        out.writeInt(request.body.length);
        out.write(request.body);
      }
    }
  }

  /** Gives each request once. Those before any damage count. */
  void take(Consumer<Backlog.Request> requests) throws IOException {
    if (!Files.exists(path)) {
      return;
    }
    try (DataInputStream in = new DataInputStream(new BufferedInputStream(SafeFiles.open(path)))) {
      Files.delete(path);
      if (!in.readUTF().equals(FORMAT)) {
        throw new IOException("it is damaged, or from a newer gpukeeper");
      }
      for (int left = in.readInt(); left > 0; left--) {
        long madeAt = in.readLong();
        int samples = in.readInt();
        int length = in.readInt();
        if (samples < 0 || length < 0 || length > LARGEST_BODY) {
          throw new IOException("it is damaged");
        }
        byte[] body = new byte[length];
        in.readFully(body);
        requests.accept(new Backlog.Request(body, samples, madeAt));
      }
    } catch (EOFException e) {
      throw new IOException("it is cut short", e);
    }
  }
}
