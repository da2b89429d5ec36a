package gpukeeper.usage;

import gpukeeper.util.Text;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.Month;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A moment as people type it. */
public final class TypedTime {
  private static final String FORMS =
      "Write a date with the year first (2026-03-01, 2026-03), a time (2026-03-01 14:30), an age"
          + " (90min, 12h, 7d, 2w, 3mo), today, yesterday or now.";
  private static final Pattern ABSOLUTE =
      Pattern.compile(
          "(?:(?<year>\\d{4})(?:[-/.](?<month>\\d\\d?)(?:[-/.](?<day>\\d\\d?))?|(?<packed>\\d{4}))"
              + "(?:[t ](?=\\d)|$))?"
              + "(?:(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,]\\d+)?)?"
              + " ?(?:(?<utc>z|utc|gmt)|(?<offset>[-+]\\d\\d(?::?\\d\\d)?))?)?");
  private static final Pattern NAMED_MONTH =
      Pattern.compile("(?:(\\d\\d?)[- ])?([a-z]{3,9})(?: (\\d\\d?),?)?[- ](\\d{4})( .*|)");
  private static final Pattern AGE =
      Pattern.compile("(?:now ?- ?|-)?((?: ?\\d{1,6}(?:\\.\\d{1,6})? ?(?!ago)[a-z]++)++)(?: ago)?");
  private static final Pattern AGE_PART = Pattern.compile("(\\d+)(\\.\\d+)? ?([a-z]+)");

  private TypedTime() {}

  /**
   * A time without a zone is in that of {@code now}.
   *
   * @throws IllegalArgumentException with a sentence that says what would be right
   */
  public static Instant parse(String typed, ZonedDateTime now) {
    String text = typed.replaceAll("[\\h\\v]+", " ").strip().toLowerCase(Locale.ROOT);
    try {
      Instant time = moment(text, now).toInstant().truncatedTo(ChronoUnit.SECONDS);
      return time.isBefore(Instant.EPOCH) ? Instant.EPOCH : time;
    } catch (DateTimeException e) {
      throw new IllegalArgumentException("There is no such time. " + FORMS, e);
    }
  }

  private static ZonedDateTime moment(String text, ZonedDateTime now) {
    if (text.equals("now")) {
      return now;
    }
    if (text.equals("today") || text.equals("yesterday")) {
      return now.toLocalDate().minusDays(text.equals("today") ? 0 : 1).atStartOfDay(now.getZone());
    }
    if (text.matches("@\\d{1,11}|\\d{10}")) {
      return Instant.ofEpochSecond(Long.parseLong(text.replace("@", ""))).atZone(now.getZone());
    }
    Matcher absolute = ABSOLUTE.matcher(yearFirst(text));
    if (!text.isEmpty() && absolute.matches()) {
      return absolute(absolute, now);
    }
    Matcher age = AGE.matcher(text);
    if (!age.matches()) {
      throw new IllegalArgumentException(FORMS);
    }
    ZonedDateTime time = now;
    for (Matcher part = AGE_PART.matcher(age.group(1)); part.find(); ) {
      ChronoUnit unit = unit(part.group(3));
      double fraction = part.group(2) == null ? 0 : Double.parseDouble(part.group(2));
      time =
          time.minus(Long.parseLong(part.group(1)), unit)
              .minusSeconds(Math.round(fraction * unit.getDuration().toSeconds()));
    }
    return time;
  }

  /** Respells a date such as {@code 1 mar 2026} or {@code march 1, 2026}. */
  private static String yearFirst(String text) {
    Matcher date = NAMED_MONTH.matcher(text);
    if (date.matches()) {
      for (Month month : Month.values()) {
        if (Text.word(month).startsWith(date.group(2))) {
          int day = number(date.group(1), number(date.group(3), 1));
          return date.group(4) + "-" + month.getValue() + "-" + day + date.group(5);
        }
      }
    }
    return text;
  }

  private static ZonedDateTime absolute(Matcher parts, ZonedDateTime now) {
    ZoneId zone = now.getZone();
    if (parts.group("utc") != null || parts.group("offset") != null) {
      zone = ZoneOffset.of(parts.group("utc") == null ? parts.group("offset") : "Z");
    }
    LocalDate date = now.withZoneSameInstant(zone).toLocalDate();
    if (parts.group("year") != null) {
      int monthAndDay =
          number(
              parts.group("packed"),
              100 * number(parts.group("month"), 1) + number(parts.group("day"), 1));
      date = LocalDate.of(number(parts.group("year"), 0), monthAndDay / 100, monthAndDay % 100);
    }
    LocalTime time =
        LocalTime.of(
            number(parts.group("hour"), 0),
            number(parts.group("minute"), 0),
            number(parts.group("second"), 0));
    return ZonedDateTime.of(date, time, zone);
  }

  private static int number(@Nullable String digits, int otherwise) {
    return digits == null ? otherwise : Integer.parseInt(digits);
  }

  private static ChronoUnit unit(String name) {
    return switch (name) {
      case "s", "sec", "secs", "second", "seconds" -> ChronoUnit.SECONDS;
      case "m", "min", "mins", "minute", "minutes" -> ChronoUnit.MINUTES;
      case "h", "hr", "hrs", "hour", "hours" -> ChronoUnit.HOURS;
      case "d", "day", "days" -> ChronoUnit.DAYS;
      case "w", "week", "weeks" -> ChronoUnit.WEEKS;
      case "mo", "month", "months" -> ChronoUnit.MONTHS;
      case "y", "year", "years" -> ChronoUnit.YEARS;
      default -> throw new IllegalArgumentException(FORMS);
    };
  }
}
