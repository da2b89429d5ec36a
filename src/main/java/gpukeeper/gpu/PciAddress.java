package gpukeeper.gpu;

import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A PCI address. NVML, sysfs and the kernel log each spell it their own way. */
public record PciAddress(long domain, int bus, int device, int function)
    implements Comparable<PciAddress> {
  private static final Pattern SPELLING =
      Pattern.compile(
          "(?i)(?:pci[:@-])?(?:([0-9a-f]{1,8}):)?([0-9a-f]{1,2}):([01]?[0-9a-f])(?:\\.([0-7]))?");
  private static final Comparator<PciAddress> BUS_ORDER =
      Comparator.comparingLong(PciAddress::domain)
          .thenComparingInt(PciAddress::bus)
          .thenComparingInt(PciAddress::device)
          .thenComparingInt(PciAddress::function);

  /** Reads any usual spelling. A missing domain or function is 0. */
  public static Optional<PciAddress> parse(String text) {
    Matcher parts = SPELLING.matcher(text.strip());
    if (!parts.matches()) {
      return Optional.empty();
    }
    return Optional.of(
        new PciAddress(
            hex(parts.group(1)),
            (int) hex(parts.group(2)),
            (int) hex(parts.group(3)),
            (int) hex(parts.group(4))));
  }

  private static long hex(@Nullable String digits) {
    return digits == null ? 0 : Long.parseLong(digits, 16);
  }

  /** As {@code nvidia-smi} prints it: {@code 00000000:2A:00.0}. */
  public String nvmlSpelling() {
    return spelled(8).toUpperCase(Locale.ROOT);
  }

  /** As sysfs names it: {@code 0000:2a:00.0}. */
  @Override
  public String toString() {
    return spelled(4);
  }

  private String spelled(int domainDigits) {
    return padded(domain, domainDigits)
        + ":"
        + padded(bus, 2)
        + ":"
        + padded(device, 2)
        + "."
        + function;
  }

  private static String padded(long number, int digits) {
    String hex = Long.toHexString(number);
    return "0".repeat(Math.max(0, digits - hex.length())) + hex;
  }

  @Override
  public int compareTo(PciAddress other) {
    return BUS_ORDER.compare(this, other);
  }
}
