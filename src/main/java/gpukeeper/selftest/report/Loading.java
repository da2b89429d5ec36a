package gpukeeper.selftest.report;

import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.child.LoadChild.Pattern;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Chooses the load, and runs other phases under it for as long as it lasts. */
final class Loading {
  private final Options options;
  private final Children children;
  private final Probe probe;
  private @Nullable Load load;
  private Pattern playing = Pattern.REST;
  private boolean nodeIsShared = true;

  Loading(Options options, Children children, Probe probe) {
    this.options = options;
    this.children = children;
    this.probe = probe;
  }

  String start(Section section, Deadline deadline) throws IOException, InterruptedException {
    List<GpuView> free = new ArrayList<>();
    boolean shared = false;
    for (GpuView card : probe.readAll(section, deadline)) {
      boolean chosen = options.gpu == null || options.gpu == card.index();
      Optional<String> why =
          ForeignUse.whyNotFree(card).filter(any -> !(chosen && options.assumeFree));
      why.ifPresent(reason -> section.say("GPU " + card.index() + " is not free: " + reason + "."));
      shared |= why.isPresent();
      if (chosen && why.isEmpty()) {
        free.add(card);
      }
    }
    probe.requireCards();
    nodeIsShared = shared;
    if (options.noLoad) {
      throw NotDone.skipped("--no-load was given.");
    }
    if (!options.job.isEmpty()) {
      load = new UserJob(children, options.job);
      return "Your job, again and again.";
    }
    if (free.isEmpty()) {
      throw NotDone.skipped(
          options.gpu == null
              ? "No GPU is free. If you know better, add --gpu N --assume-free."
              : "GPU " + options.gpu + " is not free, or not there.");
    }
    BuiltInLoad own = new BuiltInLoad(free, children, probe, options.lengths(), section, deadline);
    load = own;
    return own.describe();
  }

  /** Whether others' jobs may be running on any card. */
  boolean nodeIsShared() {
    return nodeIsShared;
  }

  /** The card that has our own load. */
  OptionalInt gpu() {
    return load instanceof BuiltInLoad own ? OptionalInt.of(own.gpu()) : OptionalInt.empty();
  }

  boolean isLoaded() {
    return load != null;
  }

  Load required() {
    if (load == null) {
      throw NotDone.skipped("There is no load.");
    }
    return load;
  }

  /** The work under this pattern, or without a load if there is none. */
  Phases.Work under(Pattern pattern, Phases.Work work) {
    return (section, deadline) -> {
      boolean changes = playing != pattern;
      if (play(pattern, section, deadline) && changes) {
        deadline.sleep(options.lengths().settle());
      }
      String headline = work.run(section, deadline);
      if (!deadline.passed()) {
        // Shows whether the load lasted to the end.
        play(pattern, section, deadline);
      }
      return headline;
    };
  }

  /** The same for work that means nothing without a load. */
  Phases.Work onlyUnder(Pattern pattern, Phases.Work work) {
    return under(
        pattern,
        (section, deadline) -> {
          required();
          return work.run(section, deadline);
        });
  }

  private boolean play(Pattern pattern, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    try {
      if (load != null) {
        load.play(pattern, section, deadline);
        playing = pattern;
      }
    } catch (NotDone e) {
      section.warn("The load has ended. " + e.why());
      stop();
    }
    return load != null;
  }

  void stop() {
    if (load != null) {
      load.close();
      load = null;
    }
  }
}
