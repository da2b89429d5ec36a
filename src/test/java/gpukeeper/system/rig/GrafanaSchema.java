package gpukeeper.system.rig;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Holds dashboards to Grafana's schema, which is published as TypeScript types. */
public final class GrafanaSchema {
  private GrafanaSchema() {}

  /** The compiler's complaints about dashboards by name. Each starts with {@code NAME.ts}. */
  public static List<String> errors(Path folder, Map<String, String> dashboards) {
    Path modules = Host.cached("grafana-schema.sh").resolve("node_modules");
    List<String> command =
        new ArrayList<>(List.of("node", modules.resolve("typescript/bin/tsc").toString()));
    command.addAll(List.of("--noEmit", "--strict", "--skipLibCheck", "--lib", "es2020"));
    command.addAll(List.of("--module", "esnext", "--moduleResolution", "bundler"));
    Host.unchecked(() -> Files.createSymbolicLink(folder.resolve("node_modules"), modules));
    Host.unchecked(
        () -> Files.copy(Host.RIGS.resolve("grafana/schema.ts"), folder.resolve("schema.ts")));
    dashboards.forEach(
        (name, json) -> {
          // On one line with the JSON's first, so that a complaint has the JSON's line number.
          String source = "export const it: import('./schema').Dashboard = " + json;
          Host.unchecked(() -> Files.writeString(folder.resolve(name + ".ts"), source));
          command.add(name + ".ts");
        });
    Outcome outcome =
        Host.run(new ProcessBuilder(command).directory(folder.toFile()), "", Host.PATIENCE);
    return (outcome.out() + outcome.err()).lines().filter(line -> !line.startsWith(" ")).toList();
  }
}
