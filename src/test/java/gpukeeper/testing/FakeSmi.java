package gpukeeper.testing;

import static gpukeeper.testing.Unchecked.io;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An {@code nvidia-smi} that resets the cards of a {@link StandIn}. Like the real one, it refuses
 * while the daemon holds the driver or a card is in persistence mode.
 */
public final class FakeSmi {
  private static final List<String> ZEROED =
      List.of("recovery_action", "remap_pending", "ecc_corrected", "ecc_uncorrected");

  private final Path folder;

  private FakeSmi(Path folder) {
    this.folder = folder;
  }

  /** Makes {@code folder/nvidia-smi}, for the cards' present UUIDs. */
  public static FakeSmi in(Path folder, StandIn nvml) {
    String cards =
        nvml.gpus().stream()
            .map(
                gpu ->
                    Stream.concat(Stream.of("persistence"), ZEROED.stream())
                        .map(cell -> String.valueOf(gpu.cells.offset(cell, 0)))
                        .collect(Collectors.joining(" ", gpu.uuid() + " ", "\n")))
            .collect(Collectors.joining());
    return io(
        () -> {
          Path program = Files.createDirectories(folder).resolve("nvidia-smi");
          Files.copy(Path.of("src/test/rigs/fake-nvidia-smi"), program);
          Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("rwxr-xr-x"));
          Files.writeString(folder.resolve("nvidia-smi.cards"), cards);
          Files.writeString(folder.resolve("nvidia-smi.log"), "");
          Files.createSymbolicLink(
              folder.resolve("nvidia-smi.state"),
              Path.of(nvml.environment().get(StandIn.STATE_VARIABLE)));
          return new FakeSmi(folder);
        });
  }

  /** A {@code PATH} on which it comes first. */
  public String path() {
    return folder + ":" + System.getenv("PATH");
  }

  /** Shell code that each reset runs first, and that may wait, or exit in its place. */
  public FakeSmi beforeReset(String code) {
    io(() -> Files.writeString(folder.resolve("nvidia-smi.hook"), code));
    return this;
  }

  public FakeSmi refuses() {
    return beforeReset("echo 'Resetting GPU 00000000:1A:00.0 is not supported.'; exit 3");
  }

  /** The {@code -i} of each reset that was asked for. */
  public List<String> resets() {
    return io(() -> Files.readAllLines(folder.resolve("nvidia-smi.log")));
  }
}
