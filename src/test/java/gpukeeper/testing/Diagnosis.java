package gpukeeper.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import gpukeeper.doctor.DoctorReport.State;
import gpukeeper.doctor.DoctorReport.Step;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Assertions on what {@code doctor} found. */
public record Diagnosis(List<Step> steps) {
  private record Line(String link, String state, String finding, String fix) {}

  private record Printed(boolean sound, List<Line> steps) {}

  /** From a run with {@code --json}, whose exit status must agree with it. */
  public static Diagnosis of(int status, String out, String err) {
    assertThat(out).as(err).startsWith("{");
    Printed printed = new Gson().fromJson(out, Printed.class);
    assertThat(status).as(out + err).isEqualTo(printed.sound() ? 0 : 1);
    return new Diagnosis(
        printed.steps().stream()
            .map(
                line ->
                    new Step(
                        line.link(),
                        State.valueOf(line.state().toUpperCase(Locale.ROOT)),
                        line.finding(),
                        line.fix()))
            .toList());
  }

  /** These and no others, in this order. */
  public Diagnosis breaksAt(String... links) {
    assertThat(in(State.BROKEN).map(Step::link).distinct()).as("%s", steps).containsExactly(links);
    return this;
  }

  public Diagnosis isSound() {
    return breaksAt();
  }

  public Diagnosis isQuiet() {
    assertThat(in(State.NOTE)).as("%s", steps).isEmpty();
    return isSound();
  }

  public Diagnosis broken(String link, String finding, String fix) {
    return has(State.BROKEN, link, finding, fix);
  }

  public Diagnosis notes(String link, String finding) {
    return has(State.NOTE, link, finding, "");
  }

  public Diagnosis ok(String link, String finding) {
    return has(State.OK, link, finding, "");
  }

  private Diagnosis has(State state, String link, String finding, String fix) {
    assertThat(in(state))
        .as("%s %s with '%s' and the fix '%s' in %s", state, link, finding, fix, steps)
        .anyMatch(
            step ->
                step.link().equals(link)
                    && step.finding().contains(finding)
                    && String.valueOf(step.fix()).contains(fix));
    return this;
  }

  private Stream<Step> in(State state) {
    return steps.stream().filter(step -> step.state() == state);
  }
}
