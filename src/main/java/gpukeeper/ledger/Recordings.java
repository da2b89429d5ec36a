package gpukeeper.ledger;

import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** The flight recorder's folder. A recording is named after its fault. */
public final class Recordings {
  /** Of each kind, so that many mild faults cannot push out a grave one. */
  private static final int KEPT = 25;

  private final Path folder;

  public Recordings(Path stateFolder) {
    folder = stateFolder.resolve("recordings");
  }

  public void save(LedgerRecord fault, Recording recording) throws IOException {
    SafeFiles.makeFolder(folder);
    // A daemon that died while it wrote left a draft, under a name that never comes again.
    keepNewest(0, SafeFiles.DRAFT_ENDING);
    SafeFiles.replaceDurably(fileOf(fault), Json.compact(recording) + "\n");
    keepNewest(KEPT, ending(fault));
  }

  private void keepNewest(int count, String ending) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      Stream<Path> alike = files.filter(file -> file.toString().endsWith(ending));
      for (Path old : alike.sorted(Comparator.reverseOrder()).skip(count).toList()) {
        Files.deleteIfExists(old);
      }
    }
  }

  public Recording read(LedgerRecord fault) throws IOException {
    return Json.read(fileOf(fault), Recording.VERSION, Recording.class);
  }

  public Path fileOf(LedgerRecord fault) {
    String card = fault.card().replaceAll("[^A-Za-z0-9-]", "_");
    return folder.resolve(fault.time().toEpochMilli() + "-" + card + ending(fault));
  }

  private static String ending(LedgerRecord fault) {
    boolean failed = fault.severity() != null && fault.severity().health() == Health.FAILED;
    return failed ? ".failed.json" : ".degraded.json";
  }
}
