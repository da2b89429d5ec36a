package gpukeeper.ledger;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The ledgers that are kept beside the one in use, for one reason. */
final class SetAside {
  private final LedgerFile ledger;
  private final String prefix;
  private final String notice;
  private List<Path> files = List.of();

  private SetAside(LedgerFile ledger, String why, String notice) {
    this.ledger = ledger;
    this.prefix = ledger.file().getFileName() + "." + why + "-";
    this.notice = notice;
  }

  static SetAside damaged(LedgerFile ledger) {
    return new SetAside(
        ledger,
        "damaged",
        "A damaged ledger was set aside as %s. Its readable records still count.");
  }

  static SetAside mended(LedgerFile ledger) {
    return new SetAside(
        ledger,
        "mended",
        "A damaged ledger was set aside as %s. No record was lost. Check the disk, then remove"
            + " it.");
  }

  static SetAside ofOtherHosts(LedgerFile ledger) {
    return new SetAside(
        ledger,
        "other-host",
        "Another host's ledger was set aside as %s. Remove it, and keep the state folder out of"
            + " system images.");
  }

  /** Keeps the file as it is under a name that was free. A second link needs no disk space. */
  Path add() throws IOException {
    for (int number = 1; ; number++) {
      Path aside = ledger.folder().resolve(prefix + number);
      if (!Files.exists(aside, NOFOLLOW_LINKS)) {
        try {
          return Files.createLink(aside, ledger.file());
        } catch (IOException noLinksHere) {
          return Files.copy(ledger.file(), aside);
        }
      }
      if (Files.isSameFile(aside, ledger.file())) {
        return aside;
      }
    }
  }

  void list() {
    try (var all = Files.list(ledger.folder())) {
      files =
          all.filter(path -> String.valueOf(path.getFileName()).startsWith(prefix))
              .sorted()
              .toList();
    } catch (IOException noFolder) {
      files = List.of();
    }
  }

  /** Until someone has removed every one that was listed. */
  Optional<Path> first() {
    return files.stream().filter(Files::exists).findFirst();
  }

  Optional<String> notice() {
    return first().map(notice::formatted);
  }
}
