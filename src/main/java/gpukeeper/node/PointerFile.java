package gpukeeper.node;

import gpukeeper.ledger.StatePointer;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps the {@link StatePointer} current. */
final class PointerFile {
  private final NodeSetup setup;
  private @Nullable StatePointer written;

  PointerFile(NodeSetup setup) {
    this.setup = setup;
  }

  void update(List<Instant> commands) {
    StatePointer pointer = StatePointer.to(setup.stateFolder(), setup.source().name(), commands);
    try {
      if (!pointer.equals(written) || !StatePointer.exists(setup.runFolder())) {
        pointer.write(setup.runFolder());
        written = pointer;
      }
    } catch (IOException unwritable) {
      // The status file's exporter says so.
    }
  }
}
