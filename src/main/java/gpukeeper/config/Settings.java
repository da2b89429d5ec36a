package gpukeeper.config;

import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.SiteCheck;
import gpukeeper.health.detect.Policy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The settings in force. A flag beats a variable, which beats the file. */
public final class Settings {
  private static final Path STANDARD_FILE = Path.of("/etc/gpukeeper/gpukeeper.yaml");
  public static final String FILE_VARIABLE = "GPUKEEPER_CONFIG";

  private final List<Setting<?>> known;
  private final Map<Setting<?>, Given> given = new HashMap<>();
  private final Map<String, String> environment;
  private final List<String> mistakes = new ArrayList<>();

  /** Those that a mistake may have been meant for. */
  private final Set<Setting<?>> spoilt = new HashSet<>();

  private @Nullable Path chosenFile;
  private @Nullable String fileText;
  private final Map<String, String> flagsByKey = new HashMap<>();
  private ConfigFile file;

  /** What a child needs to have the same settings. The file may be a pipe, or have changed. */
  public record Origin(@Nullable String file, @Nullable String text, Map<String, String> flags) {}

  /** Every value is checked, also one that another beats, and any mistake is refused. */
  public Settings(
      List<Setting<?>> known,
      @Nullable String configFlag,
      Map<Setting<?>, String> flags,
      Map<String, String> environment) {
    this(known, environment);
    read(configFlag, flags);
    if (!mistakes.isEmpty()) {
      throw new ConfigException(String.join("\n", mistakes));
    }
  }

  private Settings(List<Setting<?>> known, Map<String, String> environment) {
    this.known = known;
    this.environment = environment;
    file = new ConfigFile(STANDARD_FILE, known);
  }

  /** Leaves out what is wrong in the file and the variables. A bad flag is still refused. */
  public static Settings despiteMistakes(
      List<Setting<?>> known,
      @Nullable String configFlag,
      Map<Setting<?>, String> flags,
      Map<String, String> environment) {
    Settings settings = new Settings(known, environment);
    settings.read(configFlag, flags);
    return settings;
  }

  public Origin origin() {
    return new Origin(chosenFile().map(Path::toString).orElse(null), fileText, flagsByKey);
  }

  /** The parent has dealt with any mistake. */
  public static Settings from(
      Origin origin, List<Setting<?>> known, Map<String, String> environment) {
    Map<Setting<?>, String> flags = new HashMap<>();
    known.forEach(setting -> flags.compute(setting, (it, none) -> origin.flags.get(it.key())));
    Settings settings = new Settings(known, environment);
    settings.fileText = origin.text;
    settings.read(origin.file, flags);
    return settings;
  }

  private void read(@Nullable String configFlag, Map<Setting<?>, String> flags) {
    flags.forEach((setting, text) -> flagsByKey.put(setting.key(), text));
    if (configFlag != null) {
      chosenFile = Given.parse("--config", "the file", configFlag, Values::path);
    }
    try {
      readFile();
    } catch (ConfigException unreadable) {
      note(unreadable, known);
    }
    for (Setting<?> setting : known) {
      String text = environment.getOrDefault(setting.variable(), "");
      try {
        if (!text.isEmpty()) {
          give(setting, setting.variable(), text);
        }
      } catch (ConfigException e) {
        note(e, List.of(setting));
      }
    }
    flags.forEach((setting, text) -> give(setting, setting.flag(), text));
    checkSilences();
  }

  private void readFile() {
    String variable = environment.getOrDefault(FILE_VARIABLE, "");
    if (chosenFile == null && !variable.isEmpty()) {
      chosenFile = Given.parse(FILE_VARIABLE, "the file", variable, Values::path);
    }
    if (chosenFile == null && !Files.exists(STANDARD_FILE)) {
      return;
    }
    Path path = chosenFile().orElse(STANDARD_FILE);
    try {
      fileText = fileText != null ? fileText : TextFile.read(path);
      file = new ConfigFile(path, known).read(fileText);
    } catch (ConfigException e) {
      file = new ConfigFile(path, known);
      note(e, Salvage.read(fileText != null ? fileText : TextFile.readDamaged(path), file, known));
    }
    given.putAll(file.values);
  }

  private void note(ConfigException mistake, Collection<Setting<?>> touched) {
    mistakes.add(String.valueOf(mistake.getMessage()));
    spoilt.addAll(touched);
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
      mistakes.add(
          (culprit == null ? "" : culprit.where() + ": ")
              + "health.failed-after is shorter than health.unknown-after. Raise the first or lower"
              + " the second.");
      given.remove(Setting.FAILED_AFTER);
      given.remove(Setting.UNKNOWN_AFTER);
    }
  }

  /** What {@link #despiteMistakes} left out. The daemon would not start with these. */
  public List<String> mistakes() {
    return List.copyOf(mistakes);
  }

  /** As {@link #given}, for a setting whose default is no safe guess at a line that is wrong. */
  public <T> Optional<T> needed(Setting<T> setting) {
    if (spoilt.contains(setting) && !given.containsKey(setting)) {
      throw new ConfigException(
          "A mistake in the configuration leaves " + setting.key() + " unknown. Correct it.");
    }
    return given(setting);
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
    return needed(Setting.STATE_DIR).orElseGet(() -> new StandardFolders(environment).state());
  }

  public Path runFolder() {
    return needed(Setting.RUN_DIR).orElseGet(() -> new StandardFolders(environment).run());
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
        get(Setting.TEST_GATE),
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
