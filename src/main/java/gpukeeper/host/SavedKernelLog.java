package gpukeeper.host;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A kernel log as people save or paste it: from /dev/kmsg, dmesg, journalctl or syslog. */
public final class SavedKernelLog {
  private static final long LARGEST = 1L << 30;

  /** So that a flood of harmless Xids leaves room for a fault. */
  private static final int MOST_ALIKE = 1000;

  private static final int MOST_EVENTS = 50_000;

  private static final Pattern INVISIBLE = Pattern.compile("\u001b\\[[\\d;]*m|\uFEFF");

  /** The first colon and space of a syslog line follow the name of the program that spoke. */
  private static final Pattern SYSLOG = Pattern.compile("(?:(?!: ).){0,200}?\\bkernel(?:\\[0])?: ");

  /** The time stamps of dmesg, with any of its flags. Other programs spell theirs otherwise. */
  private static final String STAMP =
      "\\[ *\\+?\\d+\\.\\d{6}]|\\[\\w+ \\w+ +\\d+ [\\d:]{8} \\d{4}]|\\[\\w{3} ?\\d+"
          + " \\d\\d:\\d\\d]|\\dT[\\d:]{8},\\d{6}[\\d:+-]*";

  /** Whatever grep, pdsh, a console server or a mail program has put before it. */
  private static final Pattern DMESG =
      Pattern.compile(
          "(?:[\\w.-]{1,100}: |kern *:\\w+ *: )?(?:(?!: ).){0,200}?(?:"
              + STAMP
              + ")(?:\\[ *[TC]\\d+])?\\s*");

  /** A driver's line after something that no program's name ends. */
  private static final Pattern DRIVER =
      Pattern.compile("(?:(?!: ).){0,200}?(?=NVRM: |nvidia-nvswitch\\d)");

  private static final Pattern OTHER_PROGRAM = Pattern.compile("(?:(?!: ).){0,200}?\\w\\[\\d+]: ");
  private static final Pattern SINCE_BOOT = Pattern.compile("\\[ *(\\d{1,9})\\.(\\d{6})]");
  private static final Pattern TIME_OF_DAY = Pattern.compile("(\\d\\d):(\\d\\d):(\\d\\d)");

  /** The driver's messages of several lines, which these tools break up. */
  private static final Pattern GOES_ON =
      Pattern.compile("NVRM: The NVIDIA v?GPU [^\\n]*(?:\\n[^\\n]*)?");

  private final List<KernelEvent> events = new ArrayList<>();
  private final Map<String, Integer> alike = new HashMap<>();
  private long lines;
  private boolean sawText;
  private boolean sawRecord;
  private String previous = "";
  private String unreadXid = "";

  private SavedKernelLog() {}

  /** An empty file is the log of a quiet kernel. An empty pipe is a command that failed. */
  public static List<KernelEvent> read(Path file) throws IOException {
    requireWithinLimit(Files.size(file));
    try (InputStream in = Files.newInputStream(file)) {
      return read(in, Files.isRegularFile(file));
    }
  }

  static List<KernelEvent> read(InputStream in, boolean mayBeEmpty) throws IOException {
    SavedKernelLog log = new SavedKernelLog();
    KmsgDecoder decoder = new KmsgDecoder(log::record, log::line);
    byte[] buffer = new byte[KmsgDecoder.RECORD_LIMIT];
    long total = 0;
    for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
      total += count;
      requireWithinLimit(total);
      for (int at = 0; at < count; at++) {
        buffer[at] = buffer[at] == '\r' ? (byte) '\n' : buffer[at];
      }
      decoder.accept(ByteBuffer.wrap(buffer, 0, count));
    }
    decoder.endLine();
    if (!log.unreadXid.isEmpty()) {
      throw new IOException("it has an Xid in a form that is not known (" + log.unreadXid + ")");
    }
    if ((log.sawText || !mayBeEmpty) && !log.sawRecord) {
      throw new IOException("no line of it is a kernel record");
    }
    if (log.events.size() == MOST_EVENTS) {
      throw new IOException("it tells of more than " + MOST_EVENTS + " GPU events");
    }
    return log.events;
  }

  private static void requireWithinLimit(long bytes) throws IOException {
    if (bytes > LARGEST) {
      throw new IOException("it is larger than 1 GiB");
    }
  }

  private void record(KmsgRecord record) {
    sawRecord = true;
    if (record.isFromKernel()) {
      message(record.sequence(), record.microseconds(), record.message().strip());
    }
  }

  private void line(String raw) {
    String line = INVISIBLE.matcher(raw).replaceAll("").replace('\u00A0', ' ').strip();
    if (line.isEmpty()) {
      return;
    }
    sawText = true;
    byte[] bytes = line.getBytes(StandardCharsets.UTF_8);
    Optional<KmsgRecord> indented = KmsgRecord.parse(bytes, bytes.length);
    if (indented.isPresent()) {
      record(indented.get());
      return;
    }
    int start = skip(DMESG, line, skip(SYSLOG, line, 0));
    sawRecord |= start > 0;
    start = start > 0 ? start : skip(DRIVER, line, 0);
    // rsyslog spells a line break within a record so.
    String text = line.substring(start).strip().replace("#012", "\n");
    boolean goesOn = GOES_ON.matcher(previous).matches() && text.matches("NVRM: [(a-z].*");
    previous = goesOn ? previous + "\n" + text : text;
    message(KernelEvent.UNNUMBERED + lines++, microseconds(line.substring(0, start)), previous);
    if (text.indexOf("NVRM: Xid (") > 0
        && !text.startsWith("NVRM")
        && skip(OTHER_PROGRAM, line, 0) == 0) {
      unreadXid = Text.oneLine(line, 120);
    }
  }

  private static int skip(Pattern prefix, String line, int from) {
    Matcher found = prefix.matcher(line).region(from, line.length());
    return found.lookingAt() ? found.end() : from;
  }

  /** Only the time between lines matters, which tells one Xid of several lines from several. */
  private static long microseconds(String prefix) {
    Matcher boot = SINCE_BOOT.matcher(prefix);
    if (boot.find()) {
      return Long.parseLong(boot.group(1) + boot.group(2));
    }
    Matcher time = TIME_OF_DAY.matcher(prefix);
    long seconds = 0;
    for (int part = time.find() ? 1 : 4; part <= 3; part++) {
      seconds = 60 * seconds + Long.parseLong(time.group(part));
    }
    return seconds * 1_000_000;
  }

  private void message(long sequence, long microseconds, String text) {

    KernelEvent event = KernelMessages.parse(sequence, microseconds, text).orElse(null);
    sawRecord |= event != null;
    if (event != null && event.kind() != KernelEvent.Kind.OTHER && events.size() < MOST_EVENTS) {
      boolean fatal = event.detail().contains("Fatal");
      String sort = event.kind() + " " + event.address() + " " + event.number() + fatal;
      if (alike.merge(sort, 1, Integer::sum) <= MOST_ALIKE) {
        events.add(event);
      }
    }
  }
}
