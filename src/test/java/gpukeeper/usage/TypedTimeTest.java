package gpukeeper.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.NumericChars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TypedTimeTest {
  /** The day after the clocks went forward. */
  private static final ZonedDateTime NOW =
      ZonedDateTime.parse("2026-03-30T12:00:00+02:00[Europe/Berlin]");

  @ParameterizedTest
  @CsvSource({
    "2026-03-01, 2026-02-28T23:00:00Z",
    "2026-3-30, 2026-03-29T22:00:00Z",
    "2026/03/01, 2026-02-28T23:00:00Z",
    "20260301, 2026-02-28T23:00:00Z",
    "2 Mar 2026, 2026-03-01T23:00:00Z",
    "'March 2, 2026 14:30', 2026-03-02T13:30:00Z",
    "Sept 2025, 2025-08-31T22:00:00Z",
    "2026-03, 2026-02-28T23:00:00Z",
    "'\u00a02026-03-01  14:30 ', 2026-03-01T13:30:00Z",
    "2026-03-01T14:30:15.250, 2026-03-01T13:30:15Z",
    "2026-03-01T14:30Z, 2026-03-01T14:30:00Z",
    "2026-03-01 14:30:00 UTC, 2026-03-01T14:30:00Z",
    "2026-03-01 14:30:00 -05:00, 2026-03-01T19:30:00Z",
    "2026-03-01T14:30+0530, 2026-03-01T09:00:00Z",
    "2026-03-29 02:30, 2026-03-29T01:30:00Z",
    "2025-10-26 02:30, 2025-10-26T00:30:00Z",
    "9:15, 2026-03-30T07:15:00Z",
    "now, 2026-03-30T10:00:00Z",
    "Today, 2026-03-29T22:00:00Z",
    "yesterday, 2026-03-28T23:00:00Z",
    "48h, 2026-03-28T10:00:00Z",
    "2d, 2026-03-28T11:00:00Z",
    "2 days ago, 2026-03-28T11:00:00Z",
    "now-2days, 2026-03-28T11:00:00Z",
    "1h30m, 2026-03-30T08:30:00Z",
    "1.5h, 2026-03-30T08:30:00Z",
    "1W, 2026-03-23T11:00:00Z",
    "1mo, 2026-02-28T11:00:00Z",
    "100y, 1970-01-01T00:00:00Z",
    "@1700000000, 2023-11-14T22:13:20Z",
  })
  void whatPeopleType(String text, Instant meant) {
    assertThat(TypedTime.parse(text, NOW)).isEqualTo(meant);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "7",
        "01/02/2026",
        "1.2.26",
        "2026-02-30",
        "2026-13",
        "25:00",
        "7x",
        "2026-03-01 14",
        "2026-03-01 2:30 PM",
        "2026-03-01 14:30 CST"
      })
  void nothingIsGuessed(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TypedTime.parse(text, NOW))
        .withMessageContaining("year first");
  }

  @Property(seed = "1")
  void aTimeWithItsOffsetIsThatMoment(
      @ForAll @LongRange(max = 4_000_000_000L) long seconds,
      @ForAll @IntRange(min = -48, max = 56) int quarters) {
    Instant time = Instant.ofEpochSecond(seconds);
    String text = time.atOffset(ZoneOffset.ofTotalSeconds(900 * quarters)).toString();
    assertThat(TypedTime.parse(text, NOW)).isEqualTo(time);
  }

  @Property(seed = "1", tries = 3000)
  void anyTextIsATimeOrRefused(
      @ForAll
          @StringLength(max = 14)
          @NumericChars
          @Chars({'-', ':', '.', ' ', '+', '@', 'T', 'z', 'd', 'y'})
          String text) {
    try {
      assertThat(TypedTime.parse(text, NOW)).isAfterOrEqualTo(Instant.EPOCH);
    } catch (IllegalArgumentException refusal) {
      assertThat(refusal).hasMessageContaining("year first");
    }
  }
}
