package gpukeeper.usage;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs of one attempt of a job on one node. A name that is not known is empty.
 *
 * @param attempt from 1, or 0 for earlier attempts of which only their time together is known
 * @param gpus 0 if the scheduler does not say
 * @param faults how many of them failed
 * @param failed {@code CARD/CODE/TIME} for each, where the scheduler keeps that
 */
public record Allocation(
    int attempt,
    String node,
    String account,
    String partition,
    Span span,
    double gpus,
    @Nullable Figures figures,
    int faults,
    List<String> failed) {

  /** A scheduler counts whole seconds, and takes some to start a job and to learn of its end. */
  public static final int SLACK_SECONDS = 10;

  /**
   * By the scheduler's clock, in seconds since 1970.
   *
   * @param seconds for how long between the two the GPUs were held
   */
  public record Span(long start, long end, double seconds, boolean running) {
    public static Span of(long start, long end, boolean running) {
      return new Span(start, Math.max(start, end), Math.max(0, end - start), running);
    }
  }

  /** The node's own, unless the scheduler's is clearly longer. */
  double seconds() {
    return figures != null && figures.seconds() >= span.seconds() - SLACK_SECONDS
        ? figures.seconds()
        : span.seconds();
  }

  double held() {
    return figures == null || figures.held() == null ? gpus : figures.held();
  }

  @Nullable Double usage() {
    return figures == null ? null : figures.usage();
  }

  /** The time of which it is known how busy the GPUs were. */
  double measuredSeconds() {
    return figures == null || figures.usage() == null ? 0 : figures.seconds() * figures.coverage();
  }
}
