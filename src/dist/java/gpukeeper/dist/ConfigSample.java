package gpukeeper.dist;

import gpukeeper.config.Setting;
import gpukeeper.daemon.Schedulers;
import java.io.IOException;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The packaged configuration: every setting with its help, commented out at its default. */
final class ConfigSample {
  private ConfigSample() {}

  static String text(Release release) throws IOException {
    Map<String, List<Setting<?>>> sections =
        Schedulers.SETTINGS.stream()
            .collect(
                Collectors.groupingBy(
                    setting -> setting.key().replaceFirst("(\\..*|^[^.]*)$", ""),
                    LinkedHashMap::new,
                    Collectors.toList()));
    StringBuilder settings = new StringBuilder();
    sections.forEach(
        (section, members) -> {
          settings.append(section.isEmpty() ? "" : "\n" + section + ":\n");
          String entries =
              members.stream()
                  .map(setting -> entry(setting, section))
                  .collect(Collectors.joining("\n"));
          settings.append(section.isEmpty() ? entries : entries.replaceAll("(?m)^(?=.)", "  "));
        });
    return Files.readString(release.project().resolve("src/dist/gpukeeper.yaml.in"))
        .replace("@SETTINGS@\n", settings);
  }

  private static String entry(Setting<?> setting, String section) {
    String help = setting.help().replaceAll("(.{1,90})(?: |$)", "# $1\n");
    if (setting.equals(Setting.LISTEN)) {
      return help + "listen: \":19400\"\n";
    }
    String name = setting.key().substring(section.isEmpty() ? 0 : section.length() + 1);
    String value =
        setting.standard().isEmpty() ? "<" + setting.placeholder() + ">" : setting.standard();
    return help + "#" + name + ": " + value + "\n";
  }
}
