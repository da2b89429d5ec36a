package gpukeeper.system;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.TestResult;
import gpukeeper.selftest.cuda.CudaClaims;
import gpukeeper.selftest.exercise.Bench;
import gpukeeper.selftest.exercise.BuiltInTest;
import gpukeeper.system.rig.HostPackages;
import gpukeeper.system.rig.NvidiaFiles;
import gpukeeper.testing.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The CUDA binding and the kernels against NVIDIA's own header, library and assembler. */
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

  private static final Path PTX = Path.of("src/main/resources/gpukeeper/selftest/cuda/kernels.ptx");

  @TempDir Path dir;

  @Test
  void headerAgreesWithEveryClaimOfTheBinding() throws Exception {
    assertThat(CudaClaims.all()).hasSizeGreaterThan(200);

    assertThat(refuted(Stream.concat(CudaClaims.all().stream(), FALSE_CLAIMS.stream()), "-O0"))
        .containsExactly(OLDER_ON_PURPOSE, FALSE_CLAIMS.get(0), FALSE_CLAIMS.get(1));
    // With this, the header declares the older versions under their own names.
    assertThat(refuted(CudaClaims.all().stream(), "-D__CUDA_API_VERSION_INTERNAL")).isEmpty();
  }

  /** JNA binds every function before the first call, so an answer shows that none is missing. */
  @Test
  void theRealLibraryLoadsAndWithoutACardTheTestIsNotRun() {
    Bench bench = new Bench(dir);
    bench.variables.put("LD_LIBRARY_PATH", NvidiaFiles.cudaLibrary().getParent().toString());

    BuiltInTest.Report report = bench.run();

    assertThat(report.result().outcome()).isEqualTo(TestResult.Outcome.NOT_RUN);
    assertThat(report.problems()).singleElement().asString().startsWith("cuInit gave CUDA_ERROR_");
  }

  @ParameterizedTest
  @CsvSource({"12.9, sm_50", "13.2, sm_121"})
  void ptxasAcceptsTheKernelsForEveryArchitecture(String version, String among) throws IOException {
    String ptxas = NvidiaFiles.ptxas(version).toString();
    String out = dir.resolve("out").toString();
    List<String> architectures =
        Pattern.compile("'(sm_\\w+)'")
            .matcher(succeeds(ptxas, "--help"))
            .results()
            .map(found -> found.group(1))
            .distinct()
            .toList();
    assertThat(architectures).contains(among, "sm_90").hasSizeGreaterThan(20);
    for (String architecture : architectures) {
      succeeds(ptxas, "--warning-as-error", "-arch", architecture, "-o", out, PTX.toString());
    }

    Path typo = dir.resolve("typo.ptx");
    Files.writeString(typo, Files.readString(PTX).replace("fma.rn.f32", "fma.rn.f33"));
    assertThat(Cli.run(new ProcessBuilder(ptxas, "-o", out, typo.toString())).status()).isNotZero();
  }

  @Test
  void theCommittedPtxIsWhatItsSourceGivesAndSuitsOldDrivers() {
    HostPackages.install("clang-19=clang-19");

    assertThat(PTX)
        .content()
        .isEqualTo(succeeds("src/main/cuda/compile"))
        .contains(".version 6.0\n.target sm_50\n");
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
