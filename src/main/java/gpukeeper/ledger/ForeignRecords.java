package gpukeeper.ledger;

import gpukeeper.health.LedgerRecord;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Another host's records, which do not count from when they are found until they are set aside. */
final class ForeignRecords {
  private final Path ledger;
  private final SetAside copies;
  private Set<LedgerRecord> records = Set.of();

  ForeignRecords(LedgerFile file) {
    ledger = file.file();
    copies = SetAside.ofOtherHosts(file);
  }

  void findIn(List<LedgerRecord> entries, Set<String> ownCards) {
    records =
        entries.stream()
            .filter(entry -> !ownCards.contains(entry.card()))
            .collect(Collectors.toSet());
  }

  List<LedgerRecord> leftOutOf(List<LedgerRecord> entries) {
    return entries.stream().filter(entry -> !records.contains(entry)).toList();
  }

  /** Takes what the file holds now. */
  void note(List<LedgerRecord> stored) {
    if (stored.stream().noneMatch(records::contains)) {
      records = Set.of();
    }
    copies.list();
  }

  boolean areInFile() {
    return !records.isEmpty();
  }

  /** Keeps the file as it is, and returns the words for the history. */
  String setAside() throws IOException {
    return "Another host's; the file as it was is " + copies.add();
  }

  void rewritten() {
    note(List.of());
  }

  Optional<String> notice() {
    String ignored =
        "The ledger %s is another host's, so it does not count. The daemon sets it aside.";
    return areInFile() ? Optional.of(ignored.formatted(ledger)) : copies.notice();
  }
}
