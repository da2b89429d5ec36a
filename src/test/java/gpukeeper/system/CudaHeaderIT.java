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

  /** We call the first version, since drivers before 570 lack the second. */
  private static final String OLDER_ON_PURPOSE =
      "!strcmp(EXPANDED(cuEventElapsedTime), SPELLED(cuEventElapsedTime))";

  @TempDir Path dir;

  @Test
  void headerAgreesWithEveryClaimOfTheBinding() throws Exception {
    assertThat(CudaClaims.all()).hasSizeGreaterThan(200);

    assertThat(refuted(Stream.concat(CudaClaims.all().stream(), FALSE_CLAIMS.stream()), "-O0"))
        .containsExactly(OLDER_ON_PURPOSE, FALSE_CLAIMS.get(0), FALSE_CLAIMS.get(1));
    // With this, the header declares the older versions under their own names.
    assertThat(refuted(CudaClaims.all().stream(), "-D__CUDA_API_VERSION_INTERNAL")).isEmpty();
  }

  private List<String> refuted(Stream<String> claims, String flag) throws IOException {
    String checks =
        claims
            .map(claim -> "if (!(" + claim + ")) puts(\"" + claim + "\");\n")
            .collect(Collectors.joining());
    Path source = Files.writeString(dir.resolve("probe.c"), PROBE.formatted(checks));
    String probe = dir.resolve("probe").toString();
    succeeds("gcc", flag, "-I" + NvidiaFiles.cudaHeaderFolder(), "-o", probe, source.toString());
    return succeeds(probe).lines().toList();
  }

  private static String succeeds(String... command) {
    Cli run = Cli.run(new ProcessBuilder(command));
    assertThat(run.status()).as(run.err()).isZero();
    return run.out();
  }
}
