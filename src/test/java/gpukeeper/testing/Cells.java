package gpukeeper.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;

/** The node's or one GPU's part of the mapped state file. */
final class Cells {
  private static final VarHandle CELL =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());
  private static final int NODE_CELLS = Layout.cells(Layout.NODE);
  private static final int GPU_CELLS = Layout.cells(Layout.GPU);

  private final ByteBuffer file;
  private final Map<String, Layout.Span> spans;
  private final int first;

  private Cells(ByteBuffer file, Map<String, Layout.Span> spans, int first) {
    this.file = file;
    this.spans = spans;
    this.first = first;
  }

  /** Makes a new state file, and returns the node's part. */
  static Cells create(Path path) throws IOException {
    long bytes = (NODE_CELLS + (long) GPU_CELLS * Layout.constant("kGpus")) * Long.BYTES;
    try (var channel =
        FileChannel.open(
            path,
            StandardOpenOption.CREATE_NEW,
            StandardOpenOption.READ,
            StandardOpenOption.WRITE)) {
      return new Cells(channel.map(FileChannel.MapMode.READ_WRITE, 0, bytes), Layout.NODE, 0);
    }
  }

  Cells ofGpu(int place) {
    Objects.checkIndex(place, Layout.constant("kGpus"));
    return new Cells(file, Layout.GPU, NODE_CELLS + place * GPU_CELLS);
  }

  long get(String name) {
    return get(name, 0);
  }

  long get(String name, int index) {
    return (long) CELL.getVolatile(file, offset(name, index));
  }

  void set(String name, long value) {
    set(name, 0, value);
  }

  void set(String name, int index, long value) {
    CELL.setVolatile(file, offset(name, index), value);
  }

  void setText(String name, int index, String text) {
    setBytes(name, index, (text + '\0').getBytes(UTF_8));
  }

  void setBytes(String name, int index, byte[] bytes) {
    int cells = Layout.constant("kText");
    int room = (cells - 1) * Long.BYTES;
    if (bytes.length > room) {
      throw new IllegalArgumentException("A text holds at most " + room + " bytes.");
    }
    Objects.checkFromIndexSize(index * cells, cells, span(name).length());
    file.put(offset(name, index * cells + 1), Arrays.copyOf(bytes, room));
    set(name, index * cells, bytes.length);
  }

  String text(String name, int index) {
    int start = index * Layout.constant("kText");
    byte[] bytes = new byte[(int) get(name, start)];
    file.get(offset(name, start + 1), bytes);
    String text = new String(bytes, UTF_8);
    return text.contains("\0") ? text.substring(0, text.indexOf('\0')) : text;
  }

  /** Changes cells of one GPU so that the library sees all of the change or none. */
  synchronized void together(Runnable change) {
    set("revision", get("revision") + 1);
    try {
      change.run();
    } finally {
      set("revision", get("revision") + 1);
    }
  }

  private Layout.Span span(String name) {
    Layout.Span span = spans.get(name);
    if (span == null) {
      throw new IllegalArgumentException("No cell " + name + ". There are " + spans.keySet());
    }
    return span;
  }

  int offset(String name, int index) {
    Layout.Span span = span(name);
    return (first + span.start() + Objects.checkIndex(index, span.length())) * Long.BYTES;
  }
}
