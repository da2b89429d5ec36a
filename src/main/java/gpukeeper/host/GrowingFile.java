package gpukeeper.host;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/**
 * Feeds a decoder what a regular file has gained. The file counts as the same while the bytes last
 * read are still in their place. Size and inode would miss a file that was emptied and refilled
 * between two looks, and would replay one that an editor saved with a line more.
 */
final class GrowingFile {
  private final Path file;
  private final KmsgDecoder decoder;
  private final ByteBuffer lastRead = ByteBuffer.allocate(KmsgDecoder.RECORD_LIMIT).limit(0);
  private final ByteBuffer buffer = ByteBuffer.allocate(KmsgDecoder.RECORD_LIMIT);
  private long position;

  GrowingFile(Path file, KmsgDecoder decoder) {
    this.file = file;
    this.decoder = decoder;
  }

  /** Reads up to the size that the file has now, so it returns however fast the file grows. */
  void readNew() throws IOException {
    try (FileChannel channel = FileChannel.open(file)) {
      if (!isSameFile(channel)) {
        position = 0;
        lastRead.limit(0);
        decoder.reset();
      }
      long size = channel.size();
      while (position < size && channel.read(buffer.clear(), position) > 0) {
        position += buffer.position();
        lastRead.clear().put(buffer.flip()).flip();
        decoder.accept(buffer.rewind());
      }
    }
  }

  private boolean isSameFile(FileChannel channel) throws IOException {
    channel.read(buffer.clear().limit(lastRead.limit()), position - lastRead.limit());
    return buffer.flip().equals(lastRead);
  }
}
