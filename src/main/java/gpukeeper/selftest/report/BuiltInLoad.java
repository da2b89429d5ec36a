package gpukeeper.selftest.report;

import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.child.LoadChild;
import gpukeeper.selftest.report.child.LoadChild.Pattern;
import gpukeeper.selftest.report.child.LoadChild.Steps;
import gpukeeper.util.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Our own load on one free card. It leaves as soon as it sees somebody else there. */
final class BuiltInLoad implements Load {
  private final Child child;
  private final Probe probe;
  private final Lengths lengths;
  private final GpuView start;
  private final LoadChild.Opened opened;

  /** On the first of the cards that CUDA shows. */
  BuiltInLoad(
      List<GpuView> free,
      Children children,
      Probe probe,
      Lengths lengths,
      Section section,
      Deadline deadline)
      throws IOException, InterruptedException {
    this.probe = probe;
    this.lengths = lengths;
    Map<String, Integer> indices = new LinkedHashMap<>();
    for (GpuView card : free) {
      card.instances().forEach(mig -> indices.put(mig.uuid(), card.index()));
      indices.put(Objects.toString(card.identity().uuid(), "GPU-unknown"), card.index());
    }
    child = children.java("load", LoadChild.class);
    String request = "open " + String.join(" ", indices.keySet());
    opened = child.ask(request, LoadChild.Opened.class, deadline.left(), deadline);
    try {
      start = glance(indices.getOrDefault(opened.uuid(), -1), section, deadline);
    } catch (NotDone e) {
      child.close();
      throw e;
    }
    if (opened.wrongResults() > 0) {
      section.warn(
          "The kernel's result differs from the processor's in "
              + opened.wrongResults()
              + " threads. Either the card or the kernel is at fault.");
    }
  }

  int gpu() {
    return start.index();
  }

  String describe() {
    return "Kernels of %s on %d multiprocessors of GPU %d, with %s results."
        .formatted(
            Section.time(opened.kernelSeconds()),
            opened.multiprocessors(),
            gpu(),
            opened.wrongResults() == 0 ? "right" : "WRONG");
  }

  @Override
  public void play(Pattern pattern, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    yieldToNewcomer(section, deadline);
    child.ask("play " + pattern, Pattern.class, lengths.patience(), deadline);
  }

  @Override
  public Map<String, Steps> time(Section section, Deadline deadline)
      throws IOException, InterruptedException {
    Map<String, Steps> times = new LinkedHashMap<>();
    Duration wait = lengths.window().plus(lengths.patience());
    for (LoadChild.Work work : LoadChild.Work.values()) {
      String request = "time " + work + " " + lengths.window();
      times.put(Text.word(work), child.ask(request, Steps.class, wait, deadline));
      yieldToNewcomer(section, deadline);
    }
    return times;
  }

  private void yieldToNewcomer(Section section, Deadline deadline)
      throws IOException, InterruptedException {
    if (ForeignUse.hasNewcomer(start, glance(gpu(), section, deadline))) {
      throw NotDone.skipped("Somebody began to use GPU " + gpu() + ", so the load was ended.");
    }
  }

  private GpuView glance(int index, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    Optional<GpuView> card = probe.glance(index, section, deadline);
    return card.orElseThrow(
        () -> NotDone.failed("GPU " + index + " no longer answers, so the load was ended."));
  }

  @Override
  public void close() {
    child.close();
  }
}
