package gpukeeper.source.nvml;

import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DrainControl;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.PciAddress;
import gpukeeper.util.ChildJvm;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** {@link Drain} with each step in a child, so that a crash cannot stop the scheduler's fence. */
public final class ChildDrain implements DrainControl {
  public static final String TASK = "drain";

  /** The caller gives up sooner. */
  private static final Duration LIMIT = Duration.ofMinutes(5);

  private enum Step {
    FIND,
    IS_DRAINED,
    SET_DRAINED,
    SET_PERSISTENT
  }

  /** What the child is told. The card is a UUID or an address. */
  public record Request(
      @Nullable String library, CrashingCards skip, Step step, String card, boolean on) {}

  private record Reply(boolean yes, @Nullable Found found, @Nullable String refusal) {}

  private final NvmlSource source;
  private CrashingCards skip;

  public ChildDrain(NvmlSource source, CrashingCards known) {
    this.source = source;
    this.skip = known;
  }

  @Override
  public Optional<Found> find(String uuid) throws DriverException {
    return Optional.ofNullable(ask(Step.FIND, uuid, false).found);
  }

  @Override
  public boolean isDrained(PciAddress address) throws DriverException {
    return ask(Step.IS_DRAINED, address.toString(), false).yes;
  }

  @Override
  public void setDrained(PciAddress address, boolean drained) throws DriverException {
    ask(Step.SET_DRAINED, address.toString(), drained);
  }

  @Override
  public void setPersistent(String uuid, boolean persistent) throws DriverException {
    ask(Step.SET_PERSISTENT, uuid, persistent);
  }

  private Reply ask(Step step, String card, boolean on) throws DriverException {
    ChildJvm.Outcome outcome = run(step, card, on);
    if (outcome.end() == ChildJvm.End.CRASHED) {
      skip = CrashProbe.find(source, skip);
      outcome = run(step, card, on);
    }
    String trouble = "The process that asks the driver gave no answer: " + outcome.text() + ".";
    Reply reply = outcome.answer(Reply.class).orElseThrow(() -> new DriverException(trouble));
    if (reply.refusal != null) {
      throw new DriverException(reply.refusal);
    }
    return reply;
  }

  private ChildJvm.Outcome run(Step step, String card, boolean on) {
    return ChildJvm.run(TASK, new Request(source.library(), skip, step, card, on), LIMIT, LIMIT);
  }

  /** For the child. */
  public static Object serve(Request request) {
    Drain drain =
        new Drain(
            new NvmlSource(request.library == null ? null : Path.of(request.library)),
            request.skip);
    String card = request.card;
    try {
      switch (request.step) {
        case FIND -> {
          return new Reply(false, drain.find(card).map(ChildDrain::pidsOnly).orElse(null), null);
        }
        case IS_DRAINED -> {
          return new Reply(drain.isDrained(PciAddress.parse(card).orElseThrow()), null, null);
        }
        case SET_DRAINED -> drain.setDrained(PciAddress.parse(card).orElseThrow(), request.on);
        case SET_PERSISTENT -> drain.setPersistent(card, request.on);
      }
      return new Reply(true, null, null);
    } catch (DriverException e) {
      return new Reply(false, null, Objects.requireNonNull(e.getMessage()));
    }
  }

  /** JSON has no NaN. */
  private static Found pidsOnly(Found card) {
    List<GpuProcess> processes = card.processes();
    return new Found(
        card.address(),
        card.persistent(),
        processes == null
            ? null
            : processes.stream().map(process -> new GpuProcess(process.pid(), 0, 0)).toList());
  }
}
