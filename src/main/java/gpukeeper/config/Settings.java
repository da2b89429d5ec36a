package gpukeeper.config;

import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.SiteCheck;
import gpukeeper.health.detect.Policy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The settings in force. A flag beats a variable, which beats the file. */
public final class Settings {
  private static final Path STANDARD_FILE = Path.of("/etc/gpukeeper/gpukeeper.yaml");
  public static final String FILE_VARIABLE = "GPUKEEPER_CONFIG";

  private final List<Setting<?>> known;
  private final @Nullable Path chosenFile;
  private final ConfigFile file;
  private final Map<Setting<?>, Given> given;
  private final Map<String, String> environment;

  /** Every value is checked, also one that another beats. */
  public Settings(
      List<Setting<?>> known,
      @Nullable String configFlag,
      Map<Setting<?>, String> flags,
      Map<String, String> environment) {
    this.known = known;
    this.environment = environment;
    String variable = environment.getOrDefault(FILE_VARIABLE, "");

    if (configFlag != null) {
      chosenFile = Given.parse("--config", "the file", configFlag, Values::path);
    } else {
      chosenFile =
          variable.isEmpty()
              ? null
              : Given.parse(FILE_VARIABLE, "the file", variable, Values::path);
    }
    file = new ConfigFile(chosenFile().orElse(STANDARD_FILE), known);
    if (chosenFile != null || Files.exists(STANDARD_FILE)) {
      file.read();
    }
    given = file.values;
    for (Setting<?> setting : known) {
      String text = environment.getOrDefault(setting.variable(), "");
      if (!text.isEmpty()) {
        give(setting, setting.variable(), text);
      }
    }
    flags.forEach((setting, text) -> give(setting, setting.flag(), text));
    checkSilences();
  }

  private void give(Setting<?> setting, String where, String text) {
    Object value = Given.parse(where, setting.key(), text, setting.parser());
    given.put(
        setting,
        new Given(value instanceof Path path ? path.toAbsolutePath().normalize() : value, where));
  }

  private void checkSilences() {
    if (get(Setting.FAILED_AFTER).compareTo(get(Setting.UNKNOWN_AFTER)) < 0) {
      Given culprit = given.getOrDefault(Setting.FAILED_AFTER, given.get(Setting.UNKNOWN_AFTER));
      throw new ConfigException(
          (culprit == null ? "" : culprit.where() + ": ")
              + "health.failed-after is shorter than health.unknown-after. Raise the first or lower"
              + " the second.");
    }
  }

  /** The value, or else the row's default, which it must have. */
  public <T> T get(Setting<T> setting) {
    return given(setting).orElseGet(() -> setting.parser().apply(setting.standard()));
  }

  /** Only what the user chose. */
  @SuppressWarnings("unchecked") // Each value came from its own setting's parser.
  public <T> Optional<T> given(Setting<T> setting) {
    return Optional.ofNullable(given.get(setting)).map(value -> (T) value.value());
  }

  /** The file that a flag or a variable names. */
  public Optional<Path> chosenFile() {
    return Optional.ofNullable(chosenFile);
  }

  public Path stateFolder() {
    return given(Setting.STATE_DIR).orElseGet(() -> new StandardFolders(environment).state());
  }

  public Path runFolder() {
    return given(Setting.RUN_DIR).orElseGet(() -> new StandardFolders(environment).run());
  }

  public Map<PciAddress, String> labels() {
    return file.labels;
  }

  public Policy policy() {
    return new Policy(
        file.rules,
        get(Setting.UNKNOWN_AFTER),
        get(Setting.FAILED_AFTER),
        get(Setting.SLOWDOWN_AFTER),
        get(Setting.DEGRADED_FOR),
        get(Setting.LOSS_LIMIT),
        get(Setting.LOSS_WINDOW),
        get(Setting.FENCE_SCOPE),
        new Policy.Expected(
            given(Setting.EXPECT_GPUS).orElse(0),
            given(Setting.EXPECT_PORTS).orElse(0),
            get(Setting.IPMI_ENABLED) ? get(Setting.IPMI_INTERVAL) : null,
            checks().stream().map(SiteCheck::name).toList()));
  }

  public List<SiteCheck> checks() {
    return given(Setting.CHECKS).orElse(List.of());
  }

  /** Near misses only, and no refusal: Kubernetes sets GPUKEEPER_ variables of its own. */
  public List<String> misspeltVariables() {
    List<String> valid = new ArrayList<>(List.of(FILE_VARIABLE, "GPUKEEPER_JAVA_OPTS"));
    known.forEach(setting -> valid.add(setting.variable()));
    List<String> warnings = new ArrayList<>();
    for (String name : environment.keySet()) {
      if (name.startsWith("GPUKEEPER_") && !valid.contains(name)) {
        String nearest = Spelling.nearest(name, valid);
        if (Spelling.distance(name, nearest) <= 2) {
          warnings.add("The variable " + name + " is ignored. Did you mean " + nearest + "?");
        }
      }
    }
    return warnings;
  }
}
