package gpukeeper.enforce.driver;

import gpukeeper.gpu.PciAddress;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What it takes to undo a drain. It is kept as the text of the drain's record. */
record Before(PciAddress address, boolean persistent) {
  private static final Pattern TEXT = Pattern.compile("At (\\S+); persistence mode was (on|off)");

  static Optional<Before> parse(String text) {
    Matcher parts = TEXT.matcher(text);
    return parts.matches()
        ? PciAddress.parse(parts.group(1)).map(at -> new Before(at, parts.group(2).equals("on")))
        : Optional.empty();
  }

  String text() {
    return "At " + address + "; persistence mode was " + (persistent ? "on" : "off");
  }
}
