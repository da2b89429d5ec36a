package gpukeeper.ledger;

import gpukeeper.gpu.PciAddress;
import gpukeeper.health.DrainRecords;
import gpukeeper.health.DrainRecords.Before;
import gpukeeper.health.LedgerRecord;
import gpukeeper.util.Json;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;

/** The ledger's text: a header line, then one JSON object a line, each ending in its checksum. */
final class LedgerFormat {
  static final int VERSION = 1;
  private static final String NAME = "gpukeeper-ledger";
  static final String HEADER = Json.compact(new Header(NAME, VERSION)) + "\n";

  private static final int LONGEST_LINE = 64 << 10;
  private static final String CHECKSUM = ",\"crc\":\"";

  /** Quotes within a record's text are escaped, so neither end can occur there. */
  private static final Pattern START = Pattern.compile("(?=\\{\"time\":\")");

  private static final Pattern END = Pattern.compile(",\"crc\":\"\\p{XDigit}{8}\"}");

  private static final Pattern DRAIN_IN_WORDS =
      Pattern.compile("At (\\S+); persistence mode was (on|off)");

  private record Header(String format, int version) {}

  /**
   * What could be read of a ledger.
   *
   * @param damagedLines whole lines that make no sense, a missing header among them
   * @param mayHideRecords whether the damage is more than a last line without its newline
   * @param wholeBytes the length without a torn last line, which was never acknowledged
   */
  record Contents(
      int version,
      List<LedgerRecord> entries,
      int damagedLines,
      boolean mayHideRecords,
      long wholeBytes) {
    static final Contents EMPTY = new Contents(VERSION, List.of(), 0, false, 0);
  }

  private LedgerFormat() {}

  static String lines(List<LedgerRecord> entries) {
    StringBuilder text = new StringBuilder();
    for (LedgerRecord entry : entries) {
      String json = Json.compact(entry);
      text.append(sealed(json.substring(0, json.length() - 1))).append('\n');
    }
    return text.toString();
  }

  static String sealed(String unclosed) {
    CRC32 crc = new CRC32();
    crc.update(unclosed.getBytes(StandardCharsets.UTF_8));
    return unclosed + CHECKSUM + HexFormat.of().toHexDigits((int) crc.getValue()) + "\"}";
  }

  static Contents read(InputStream file) throws IOException {
    InputStream in = new BufferedInputStream(file);
    List<LedgerRecord> entries = new ArrayList<>();
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    int damaged = 0;
    long position = 0;
    long wholeBytes = 0;
    for (int next = in.read(); next >= 0; next = in.read()) {
      position++;
      if (next != '\n') {
        if (line.size() < LONGEST_LINE) {
          line.write(next);
        }
        continue;
      }
      String text = line.toString(StandardCharsets.UTF_8).strip();
      Optional<LedgerRecord> entry = entry(text);
      entries.addAll(entry.map(List::of).orElseGet(() -> salvage(text)));
      if (wholeBytes == 0) {
        int version = version(text);
        if (version > VERSION) {
          return new Contents(version, List.of(), 0, false, 0);
        }
        damaged += version == VERSION ? 0 : 1;
      } else if (entry.isEmpty() && !text.isEmpty()) {
        damaged++;
      }
      wholeBytes = position;
      line.reset();
    }
    String tail = line.toString(StandardCharsets.UTF_8);
    entries.addAll(salvage(tail));
    // The header is written whole, and a torn record starts as a record does or is zeros.
    boolean torn = wholeBytes > 0 && isStartOfRecord(tail);
    int inTail = tail.isEmpty() || torn ? 0 : 1;
    boolean hides = damaged > 0 || (inTail > 0 && entry(tail).isEmpty());
    return new Contents(VERSION, entries, damaged + inTail, hides, wholeBytes);
  }

  private static boolean isStartOfRecord(String tail) {
    return (tail.startsWith("{") || tail.startsWith("\0")) && !END.matcher(tail).find();
  }

  /** The whole records within a damaged line, such as two that have lost the newline between. */
  private static List<LedgerRecord> salvage(String line) {
    List<LedgerRecord> whole = new ArrayList<>();
    for (String part : START.split(line, -1)) {
      Matcher end = END.matcher(part);
      if (end.find()) {
        entry(part.substring(0, end.end())).ifPresent(whole::add);
      }
    }
    return whole;
  }

  private static int version(String line) {
    try {
      Header header = Json.parse(line, Header.class);
      return NAME.equals(header.format()) ? header.version() : 0;
    } catch (IOException notAHeader) {
      return 0;
    }
  }

  private static Optional<LedgerRecord> entry(String line) {
    int seal = line.lastIndexOf(CHECKSUM);
    if (seal < 0 || !sealed(line.substring(0, seal)).equals(line)) {
      return Optional.empty();
    }
    try {
      return Optional.of(upgraded(Json.parse(line, LedgerRecord.class)));
    } catch (IOException notARecord) {
      return Optional.empty();
    }
  }

  /** A stored drain may say only in its text how to undo it. */
  private static LedgerRecord upgraded(LedgerRecord entry) {
    Matcher words = DRAIN_IN_WORDS.matcher(entry.text());
    if (!DrainRecords.BEGUN.equals(entry.code()) || entry.part() != null || !words.matches()) {
      return entry;
    }
    return PciAddress.parse(words.group(1))
        .map(at -> new Before(at, words.group(2).equals("on")).into(entry))
        .orElse(entry);
  }
}
