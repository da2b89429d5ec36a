package gpukeeper.enforce.heal;

import gpukeeper.enforce.Actions;
import gpukeeper.installation.Installation;
import gpukeeper.node.HealBudgetCopy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Where a scheduler's {@link HealRecord} is kept. */
public record HealFile(Path path) {
  public static HealFile of(Installation installation, String scheduler) {
    Path folder = installation.recordsFolder(installation.inDemo());
    return new HealFile(folder.resolve(HealBudgetCopy.fileOf(scheduler)));
  }

  /** Empty if it cannot be read, since the budget may then be spent. */
  Optional<HealRecord> read() {
    try {
      return Optional.of(HealRecord.read(path));
    } catch (IOException unreadable) {
      return Optional.empty();
    }
  }

  void save(HealRecord record, Actions actions) {
    actions.write(path, record.text(), draft -> {});
  }
}
