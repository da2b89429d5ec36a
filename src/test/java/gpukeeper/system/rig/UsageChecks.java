package gpukeeper.system.rig;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.time.Instant;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Runs {@code gpukeeper usage} as alice, and holds it against the nodes' own records. */
public record UsageChecks(Sandbox site, String scheduler) {

  public Outcome run(String... words) {
    return runAs("alice", words);
  }

  /** With variables that change what the scheduler's programs print. */
  public Outcome runAs(String user, String... words) {
    Stream<String> command =
        Stream.of(
            "env",
            "TZ=Asia/Kolkata",
            "SACCT_FORMAT=JobName%3",
            "SLURM_TIME_FORMAT=relative",
            "gpukeeper",
            "usage",
            "--scheduler=" + scheduler);
    return site.runAs(user, Stream.concat(command, Stream.of(words)).toArray(String[]::new));
  }

  public JsonObject json(String... words) {
    String[] all = Stream.concat(Stream.of(words), Stream.of("--json")).toArray(String[]::new);
    return JsonParser.parseString(run(all).text()).getAsJsonObject();
  }

  /** The finished runs in {@code gpukeeper jobs}. */
  public List<JsonObject> records(String stateFolder) {
    String text = site.run("gpukeeper", "jobs", "--json", "--state-dir", stateFolder).text();
    return list(JsonParser.parseString(text).getAsJsonObject(), "jobs").stream()
        .filter(record -> !record.get("end").isJsonNull())
        .toList();
  }

  public static List<JsonObject> list(JsonObject report, String name) {
    return report.getAsJsonArray(name).asList().stream().map(JsonElement::getAsJsonObject).toList();
  }

  public static List<JsonObject> with(List<JsonObject> all, String field, String value) {
    return all.stream().filter(one -> one.get(field).getAsString().equals(value)).toList();
  }

  public static double number(JsonObject object, String name) {
    return object.get(name).getAsDouble();
  }

  /** To within so many seconds of one GPU at 500 W, for each run. */
  public static void agree(JsonObject totals, List<JsonObject> records, double seconds) {
    assertThat(records).isNotEmpty();
    double slack = seconds * records.size();
    String both = totals + " against " + records;
    double held = sum(records, its -> number(its, "gpus_held") * measured(its));
    double used = sum(records, its -> number(its, "usage") * measured(its));
    double unseen = number(totals, "gpu_hours_without_figures");
    assertThat(3600 * (number(totals, "gpu_hours_held") - unseen))
        .as(both)
        .isCloseTo(held, within(slack + held / 50));
    assertThat(3600 * number(totals, "gpu_hours_used"))
        .as(both)
        .isCloseTo(used, within(slack + held / 50));
    assertThat(3600 * number(totals, "gpu_hours_wasted"))
        .as(both)
        .isCloseTo(held - used, within(slack + held / 50));
    assertThat(3.6e6 * number(totals, "energy_kwh"))
        .as(both)
        .isCloseTo(sum(records, its -> number(its, "energy_joules")), within(500 * slack));
  }

  /** Splits the last hour at this time. */
  public void periodsAddUp(Instant edge) {
    JsonObject whole = json("--since=1h").getAsJsonObject("total");
    JsonObject before = json("--since=1h", "--until=" + edge).getAsJsonObject("total");
    JsonObject after = json("--since=" + edge).getAsJsonObject("total");
    for (String figure : List.of("gpu_hours_held", "gpu_hours_used", "energy_kwh")) {
      assertThat(number(before, figure)).as(figure).isPositive();
      assertThat(number(after, figure)).as(figure).isPositive();
      assertThat(number(before, figure) + number(after, figure))
          .as(figure)
          .isCloseTo(number(whole, figure), within(1e-9));
    }
  }

  public void refuses(String words, String... command) {
    Outcome outcome = run(command);
    assertThat(outcome.status()).as("%s", outcome).isEqualTo(1);
    assertThat(outcome.out() + outcome.err()).contains(words);
  }

  private static double measured(JsonObject record) {
    return number(record, "seconds") * number(record, "coverage");
  }

  private static double sum(List<JsonObject> records, ToDoubleFunction<JsonObject> figure) {
    return records.stream().mapToDouble(figure).sum();
  }
}
