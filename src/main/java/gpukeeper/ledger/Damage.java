package gpukeeper.ledger;

import gpukeeper.ledger.LedgerFormat.Contents;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The lines of a ledger that cannot be read, now or earlier, and whether they hid a record. */
final class Damage {
  private final Path ledger;
  private final SetAside lossy;
  private final SetAside mended;
  private int lines;
  private boolean mayHideRecords;

  Damage(LedgerFile file) {
    ledger = file.file();
    lossy = SetAside.damaged(file);
    mended = SetAside.mended(file);
  }

  /** What a reader {@code remembers} is whole only if it was read before the damage. */
  void note(Contents contents, boolean remembers) {
    lines = contents.damagedLines();
    mayHideRecords = contents.mayHideRecords() && (mayHideRecords || !remembers);
    lossy.list();
    mended.list();
  }

  boolean isInFile() {
    return lines > 0;
  }

  /** Keeps the file as it is, and returns the words for the history. */
  String setAside() throws IOException {
    Path copy = (mayHideRecords ? lossy : mended).add();
    return lines + " unreadable line(s); the file as it was is " + copy;
  }

  void rewritten() {
    note(Contents.EMPTY, false);
  }

  Optional<String> notice() {
    if (isInFile()) {
      String text =
          "The ledger %s is damaged: %s line(s) cannot be read. The other records still count, and"
              + " the next write sets the file aside.";
      return Optional.of(text.formatted(ledger, lines));
    }
    return lossy.notice().or(mended::notice);
  }

  Optional<String> doubt() {
    String doubt =
        "Damage to the ledger may have hidden a quarantine or a failure. Look for one in %s and"
            + " quarantine that card again. Then %s.";
    if (mayHideRecords) {
      String end = "remove the copy that the daemon keeps as " + ledger + ".damaged-N";
      return Optional.of(doubt.formatted(ledger, end));
    }
    return lossy.first().map(copy -> doubt.formatted(copy, "remove that file"));
  }
}
