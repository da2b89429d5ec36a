package gpukeeper.doctor;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What {@code doctor} finds, link by link along the chain from the driver to a job's history. */
public final class DoctorReport {
  /** A note is worth knowing and breaks nothing. */
  public enum State {
    OK,
    NOTE,
    BROKEN
  }

  /** One finding. The names of the components are part of the JSON output. */
  public record Step(String link, State state, String finding, @Nullable String fix) {}

  private final List<Step> steps = new ArrayList<>();

  public void ok(String link, String finding) {
    steps.add(new Step(link, State.OK, finding, null));
  }

  public void note(String link, String finding, @Nullable String fix) {
    steps.add(new Step(link, State.NOTE, finding, fix));
  }

  public void broken(String link, String finding, String fix) {
    steps.add(new Step(link, State.BROKEN, finding, fix));
  }

  public List<Step> steps() {
    return List.copyOf(steps);
  }

  public boolean isBroken(String link) {
    return brokenLinks().contains(link);
  }

  /** In the order of the chain, so the first is the one to mend first. */
  public List<String> brokenLinks() {
    return steps.stream()
        .filter(step -> step.state() == State.BROKEN)
        .map(Step::link)
        .distinct()
        .toList();
  }
}
