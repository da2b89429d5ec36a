package gpukeeper.system;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.selftest.cuda.CudaClaims;
import gpukeeper.system.rig.NvidiaFiles;
import gpukeeper.testing.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The CUDA binding against NVIDIA's own header. */
class CudaHeaderIT {
  private static final String PROBE =
      """
      #include <cuda.h>
      #include <stdio.h>
      #include <string.h>
      #define SPELLED(name) #name
      #define EXPANDED(name) SPELLED(name)
      int main(void) {
      %s}
      """;

  /** These show that the probe can tell. */
  private static final List<String> FALSE_CLAIMS =
      List.of(
          "__builtin_types_compatible_p(__typeof__(cuInit), CUresult(int))",
          "!strcmp(EXPANDED(cuMemAlloc), SPELLED(cuMemAlloc))");

  @Test
  void headerAgreesWithEveryClaimOfTheBinding(@TempDir Path dir) throws IOException {
    assertThat(CudaClaims.all()).hasSizeGreaterThan(100);
    String checks =
        Stream.concat(CudaClaims.all().stream(), FALSE_CLAIMS.stream())
            .map(claim -> "if (!(" + claim + ")) puts(\"" + claim + "\");\n")
            .collect(Collectors.joining());
    Path source = Files.writeString(dir.resolve("probe.c"), PROBE.formatted(checks));
    String probe = dir.resolve("probe").toString();

    Cli gcc =
        Cli.run(
            new ProcessBuilder(
                "gcc", "-I" + NvidiaFiles.cudaHeaderFolder(), "-o", probe, source.toString()));
    assertThat(gcc.status()).as(gcc.err()).isZero();
    assertThat(Cli.run(new ProcessBuilder(probe)).out().lines())
        .containsExactlyElementsOf(FALSE_CLAIMS);
  }
}
