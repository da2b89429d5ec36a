package gpukeeper.health;

import gpukeeper.gpu.Reading;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The state of a card's memory, and the driver that told it. The names of the components are part
 * of the stored format. The time must not come first, since that is how a ledger's record begins.
 *
 * @param counts by {@link Reading#field}; only those that the card gave
 */
public record Wear(@Nullable String driver, String boot, Instant time, Map<String, Long> counts) {
  public static final List<Reading> READINGS =
      List.of(
          Reading.REMAPPED_ROWS_CORRECTED,
          Reading.REMAPPED_ROWS_UNCORRECTED,
          Reading.REMAP_PENDING,
          Reading.REMAP_FAILED,
          Reading.RETIRED_PAGES_CORRECTED,
          Reading.RETIRED_PAGES_UNCORRECTED,
          Reading.RETIREMENT_PENDING,
          Reading.ECC_LIFETIME_CORRECTED,
          Reading.ECC_LIFETIME_UNCORRECTED,
          Reading.ECC_CORRECTED,
          Reading.ECC_UNCORRECTED,
          Reading.SRAM_ECC_CORRECTED,
          Reading.SRAM_ECC_UNCORRECTED,
          Reading.SRAM_THRESHOLD_EXCEEDED,
          Reading.MEMORY_UNREPAIRABLE);

  public Wear {
    Objects.requireNonNull(boot);
    Objects.requireNonNull(time);
    counts = Collections.unmodifiableMap(new TreeMap<>(Map.copyOf(counts)));
  }
}
