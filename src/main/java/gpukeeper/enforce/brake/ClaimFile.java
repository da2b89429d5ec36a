package gpukeeper.enforce.brake;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** {@link OwnClaims} in the state folder. No turn follows from it without the scheduler's word. */
record ClaimFile(Path path, boolean dryRun) implements OwnClaims {
  static final String NAME = "brake.json";
  private static final int VERSION = 1;

  /** The names of the components are part of the stored format. */
  private record Stored(int version, @Nullable Entry turn, @Nullable Entry ruleFence) {}

  @Override
  public Optional<Entry> get(Claim claim) {
    Stored stored = read();
    return Optional.ofNullable(claim == Claim.TURN ? stored.turn() : stored.ruleFence());
  }

  @Override
  public void set(Claim claim, Optional<Entry> entry) {
    if (dryRun) {
      return;
    }
    Stored before = read();
    Stored after =
        claim == Claim.TURN
            ? new Stored(VERSION, entry.orElse(null), before.ruleFence())
            : new Stored(VERSION, before.turn(), entry.orElse(null));
    try {
      if (after.turn() == null && after.ruleFence() == null) {
        Files.deleteIfExists(path);
      } else {
        SafeFiles.replaceDurably(path, Json.compact(after) + "\n");
      }
    } catch (IOException e) {
      throw new EnforceException(
          "Cannot write " + path + ": " + SafeFiles.explain(e) + ".",
          "Free space or grant access there.");
    }
  }

  /** A claim that a damaged file forgets is asked for anew, or lapses. */
  private Stored read() {
    try {
      return Json.read(path, VERSION, Stored.class);
    } catch (IOException none) {
      return new Stored(VERSION, null, null);
    }
  }
}
