package gpukeeper.usage;

/** From {@code since} up to but without {@code until}, in seconds since 1970. */
public record Period(long since, long until) {

  /** The part of a span that lies in it. Those of adjacent periods add up to 1. */
  double shareOf(Allocation.Span span) {
    if (span.end() == span.start()) {
      return span.start() >= since && span.start() < until ? 1 : 0;
    }
    long inside = Math.min(span.end(), until) - Math.max(span.start(), since);
    return Math.max(0, inside) / (double) (span.end() - span.start());
  }
}
