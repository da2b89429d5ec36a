package gpukeeper.node;

import gpukeeper.health.GpuHistory;
import gpukeeper.health.LedgerState;
import gpukeeper.host.HostMark;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Tells whether the ledger came from another host, as with a system image. */
final class HostCheck {
  static final String FILE = "host.json";

  private static final int VERSION = 1;

  private record Stored(int version, HostMark host) {
    Stored {
      Objects.requireNonNull(host);
    }
  }

  private final Path file;
  private final String boot;
  private final HostMark here;
  private HostMark stored;
  private boolean decided;

  HostCheck(Path stateFolder, String boot, HostMark here) {
    this.file = stateFolder.resolve(FILE);
    this.boot = boot;
    this.here = here;
    this.stored = read();
  }

  private HostMark read() {
    try {
      return Json.read(file, VERSION, Stored.class).host();
    } catch (IOException none) {
      return HostMark.NONE;
    }
  }

  /**
   * The cards are the best evidence, so the first that tells its UUID ends the question. In doubt
   * the ledger is ours.
   *
   * @param told the UUIDs of the cards that answer
   */
  boolean isAnotherHosts(LedgerState state, Set<String> told, boolean anyOnTheBus) {
    if (decided) {
      return false;
    }
    decided = !told.isEmpty();
    List<String> known =
        state.cards().keySet().stream().filter(id -> !isNewFromACommand(state.of(id))).toList();
    boolean familiar = told.stream().anyMatch(id -> known.contains(id) || state.forgot(id));
    if (known.isEmpty() || familiar || here.isSameHardware(stored)) {
      return false;
    }
    if (told.isEmpty()) {
      // Not the host that has lost its every card, even after a new board or a new name.
      return !anyOnTheBus
          && here.isOtherHardware(stored)
          && (here.hasOtherName(stored) || here.hasOtherMachineId(stored));
    }
    // A card that never told its UUID may be any of these.
    long unnamed =
        known.stream()
            .flatMap(id -> state.of(id).facts().stream())
            .filter(facts -> facts.identity().uuid() == null)
            .count();
    // One strange card may have been swapped in. Within a boot, only our view of them can change.
    return here.isOtherHardware(stored)
        || here.hasOtherMachineId(stored)
        || (told.size() - unnamed > 1 && known.stream().noneMatch(id -> state.of(id).seenIn(boot)));
  }

  /** A quarantine before the daemon's first start says nothing of where the rest came from. */
  private boolean isNewFromACommand(GpuHistory card) {
    return card.seenIn(boot) && card.lastSeen().filter(seen -> seen.by() != null).isPresent();
  }

  /** Marks the folder as this host's, once that is known. Returns whether it wrote. */
  boolean save() throws IOException {
    boolean due = decided && !here.equals(stored);
    if (due) {
      SafeFiles.replace(file, Json.compact(new Stored(VERSION, here)) + "\n");
      stored = here;
    }
    return due;
  }

  /** For when the folder has lost its files. */
  void readAgain() {
    stored = read();
  }
}
