package gpukeeper.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.NativeLibrary;
import gpukeeper.gpu.DriverException;
import gpukeeper.source.nvml.BindingTables;
import gpukeeper.source.nvml.BindingTables.Claim;
import gpukeeper.source.nvml.FullCard;
import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.NvidiaFiles;
import gpukeeper.testing.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The binding against NVIDIA's own header and library. */
class NvidiaHeaderIT {
  private static final String PROBE =
      """
      #define NVML_NO_UNVERSIONED_FUNC_DEFS
      #include <nvml.h>
      #include <stddef.h>
      #include <stdio.h>
      #define AT(type, member, bytes) \\
        (sizeof(((type *)0)->member) == bytes ? (long)offsetof(type, member) : -1L)
      int main(void) {
      %s}
      """;

  /** Newer than driver 550: each has this older call to fall back on. */
  private static final Map<String, String> FALLBACKS =
      Map.of("nvmlDeviceGetTemperatureV", "nvmlDeviceGetTemperature");

  /** Newer than driver 550, and only their own figures are lost without them. */
  private static final List<String> OPTIONAL =
      List.of(
          "nvmlDeviceGetPlatformInfo",
          "nvmlDeviceGetRepairStatus",
          "nvmlDeviceGetMarginTemperature",
          "nvmlDeviceGetUnrepairableMemoryFlag_v1");

  @TempDir Path dir;

  @Test
  void headerAgreesWithEveryClaimOfTheBinding() throws IOException, IllegalAccessException {
    List<Claim> claims = new ArrayList<>(BindingTables.claims());
    assertThat(claims).hasSizeGreaterThan(600);
    // These show that the probe can tell.
    claims.add(new Claim("wrong offset", "AT(nvmlMemory_t, used, 8) == 8"));
    claims.add(new Claim("wrong size", "AT(nvmlMemory_t, used, 4) == 16"));
    claims.add(
        new Claim(
            "wrong type",
            "__builtin_types_compatible_p(__typeof__(nvmlDeviceGetCount_v2), nvmlReturn_t(int*))"));
    String checks =
        claims.stream()
            .map(claim -> "if (!(" + claim.condition() + ")) puts(\"" + claim.subject() + "\");\n")
            .collect(Collectors.joining());
    Path source = Files.writeString(dir.resolve("probe.c"), PROBE.formatted(checks));
    String probe = dir.resolve("probe").toString();

    Cli gcc =
        Cli.run(
            new ProcessBuilder(
                "gcc", "-I" + NvidiaFiles.headerFolder(), "-o", probe, source.toString()));
    assertThat(gcc.status()).as(gcc.err()).isZero();
    assertThat(Cli.run(new ProcessBuilder(probe)).out().lines())
        .containsExactly("wrong offset", "wrong size", "wrong type");
  }

  @Test
  void standInBuiltAgainstTheHeaderReadsTheSame() throws DriverException {
    FullCard card = new FullCard(dir);
    card.nvml.builtAgainst(NvidiaFiles.headerFolder().resolve("nvml.h"));
    assertThat(BindingTables.readFirstCard(card.nvml)).isEqualTo(card.expected);
  }

  @Test
  void realLibraryHasEverySymbolOrItsFallback() {
    NativeLibrary real = NativeLibrary.getInstance(NvidiaFiles.library().toString());
    assertThat(BindingTables.symbols())
        .containsAll(FALLBACKS.values())
        .filteredOn(symbol -> !OPTIONAL.contains(symbol))
        .allSatisfy(
            symbol ->
                assertThat(real.getFunction(FALLBACKS.getOrDefault(symbol, symbol))).isNotNull());
  }

  /**
   * The sandbox has Debian's package of the library, and no NVIDIA device whatever the host has.
   */
  @Test
  void daemonFindsTheRealLibraryAndSaysThatTheDriverIsMissing() throws IOException {
    try (CondorPool machine = CondorPool.start(DebianRoot.TRIXIE, 0, "")) {
      List<String> command =
          new ArrayList<>(
              machine.commandPrefix("alice", Map.of("GPUKEEPER_IPMI_ENABLED", "false")));
      command.addAll(List.of("gpukeeper", "run", "--kernel-log", "/dev/null"));
      Path log = dir.resolve("log");
      Process daemon =
          new ProcessBuilder(command)
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
      machine.await(
          "the daemon", Duration.ofMinutes(1), () -> machine.get(19400, "/readyz").status() == 200);

      String why = "The NVIDIA driver is not loaded";
      machine.await("the reason", Duration.ofMinutes(1), () -> Files.readString(log).contains(why));
      assertThat(machine.get(19400, "/health").status()).isEqualTo(503);
      assertThat(machine.runAs("alice", "gpukeeper", "check").out())
          .contains(why, "DRIVER_NOT_LOADED");
      assertThat(machine.run("ls", "/home/alice/.local/state/gpukeeper/run").lines())
          .contains("machine.ad");
      assertThat(daemon.isAlive()).isTrue();
    }
  }
}
