package gpukeeper.cli;

import gpukeeper.config.Setting;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A call of {@code run}, {@code check} or {@code status} with nothing but well-formed flags.
 * Picocli would be half of a check's time, and would stay in the daemon's memory. It gets every
 * other command line, and so gives all help and all errors.
 */
record PlainCall(Subcommand command, Map<Setting<?>, String> given) {
  static Optional<PlainCall> of(List<String> arguments) {
    Deque<String> words = new ArrayDeque<>(arguments);
    Subcommand command = words.isEmpty() ? null : named(words.pop());
    if (command == null) {
      return Optional.empty();
    }
    PlainCall call = new PlainCall(command, new HashMap<>());
    while (!words.isEmpty()) {
      if (!call.take(words)) {
        return Optional.empty();
      }
    }
    return Optional.of(call);
  }

  private static @Nullable Subcommand named(String name) {
    return switch (name) {
      case "run" -> new RunCommand();
      case "check" -> new CheckCommand();
      case "status" -> new StatusCommand();
      default -> null;
    };
  }

  /** Takes the next flag with its value. Returns whether it was plain. */
  private boolean take(Deque<String> words) {
    String word = words.pop();
    if (word.equals("--json")) {
      return command.chooseJson();
    }
    int equals = word.indexOf('=');
    String flag = equals < 0 ? word : word.substring(0, equals);
    String value = equals < 0 ? null : word.substring(equals + 1);
    if (value == null && !words.isEmpty() && !words.getFirst().startsWith("-")) {
      value = words.pop();
    }
    if (value != null && (value.isEmpty() || value.startsWith("-"))) {
      return false;
    }
    if (flag.equals("--config")) {
      command.config = value;
      return value != null;
    }
    for (Setting<?> setting : command.flags()) {
      if (setting.flag().equals(flag) && (value != null || setting.isSwitch())) {
        given.put(setting, value == null ? "true" : value);
        return true;
      }
    }
    return false;
  }
}
