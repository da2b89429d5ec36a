package gpukeeper.host;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Turns the log's bytes, in pieces of any size, into records. */
final class KmsgDecoder {
  /** The kernel's longest record. The rest of a longer line in a file is dropped. */
  static final int RECORD_LIMIT = 8192;

  private final Consumer<KmsgRecord> records;
  private final byte[] line = new byte[RECORD_LIMIT];
  private int length;
  private boolean sawLine;
  private boolean sawRecord;

  KmsgDecoder(Consumer<KmsgRecord> records) {
    this.records = records;
  }

  /** A line without its newline yet is kept for the next call. */
  void accept(ByteBuffer bytes) {
    while (bytes.hasRemaining()) {
      byte next = bytes.get();
      if (next == '\n') {
        endLine();
      } else if (length < line.length) {
        line[length++] = next;
      }
    }
  }

  void endLine() {
    // A line that starts with a space holds properties of the record before it.
    if (length > 0 && line[0] != ' ') {
      sawLine = true;
      KmsgRecord.parse(line, length)
          .ifPresent(
              record -> {
                sawRecord = true;
                records.accept(record);
              });
    }
    length = 0;
  }

  /** Forgets the input so far, for a file that starts anew. */
  void reset() {
    length = 0;
    sawLine = false;
    sawRecord = false;
  }

  /** Whether there were lines and none was a record, as in the output of {@code dmesg}. */
  boolean isOtherFormat() {
    return sawLine && !sawRecord;
  }
}
