package gpukeeper.enforce.heal;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.config.Values;
import gpukeeper.installation.Installation;
import java.util.List;

/** The settings that each scheduler which heals has under its own name. */
public record HealSettings(
    Setting<Boolean> enabled, Setting<Integer> perDay, Setting<List<String>> powerCycle) {

  public static HealSettings of(String scheduler, String whatItDoes) {
    return new HealSettings(
        new Setting<>(scheduler + ".heal", "", "false", Values::bool, whatItDoes),
        new Setting<>(
            scheduler + ".reboots-per-day",
            "N",
            "2",
            Values.integer(1, 24),
            "The most resets, reboots and power cycles in any 24 hours."),
        new Setting<>(
            scheduler + ".power-cycle-command",
            "WORDS",
            "",
            Values::words,
            "Run when a reboot did not bring a card back, as words or a list. No shell runs it."));
  }

  public HealPolicy policy(Installation installation) {
    Settings settings = installation.settings;
    return new HealPolicy(
            // After a reboot the daemon would refuse these settings.
            settings.get(enabled) && settings.mistakes().isEmpty(),
            settings.get(perDay),
            settings.given(powerCycle).orElse(List.of()),
            settings.policy().rules())
        .keptIn(installation.recordsFolder(installation.inDemo()));
  }
}
