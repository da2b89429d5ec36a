package gpukeeper.config;

import gpukeeper.daemon.Schedulers;
import gpukeeper.testing.Docs;
import java.util.List;
import org.junit.jupiter.api.Test;

class SettingsDocsTest {
  @Test
  void docsListEverySetting() {
    Docs.assertTable(
        "configuration.md",
        "settings",
        List.of("Key", "Value", "Default", "Meaning"),
        Schedulers.SETTINGS.stream()
            .map(
                setting ->
                    List.of(
                        Docs.code(setting.key()),
                        setting.isSwitch() ? "switch" : setting.placeholder(),
                        Docs.code(setting.standard()),
                        setting.help()))
            .toList());
  }
}
