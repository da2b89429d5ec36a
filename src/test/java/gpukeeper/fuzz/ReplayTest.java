package gpukeeper.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Gives every fuzz target its seeds and the inputs that once broke it. It needs no fuzzer. */
class ReplayTest {
  private static final Path SOURCES = Path.of("src/test/java");
  private static final Path INPUTS = Path.of("src/test/fuzz/inputs");
  private static final String SUFFIX = "Fuzz.java";

  @Test
  void everyTargetHasInputsAndEveryInputATarget() throws IOException {
    assertThat(files(INPUTS).stream().map(ReplayTest::targetOf).collect(Collectors.toSet()))
        .isNotEmpty()
        .isEqualTo(targets().keySet());
  }

  @TestFactory
  Stream<DynamicTest> everyInputPasses() throws IOException {
    Map<String, String> targets = targets();
    return files(INPUTS).stream()
        .map(
            input ->
                DynamicTest.dynamicTest(
                    INPUTS.relativize(input).toString(),
                    () -> replay(targets.get(targetOf(input)), input)));
  }

  private static void replay(String target, Path input)
      throws ReflectiveOperationException, IOException {
    try {
      Class.forName(target)
          .getMethod("fuzzerTestOneInput", byte[].class)
          .invoke(null, (Object) Files.readAllBytes(input));
    } catch (InvocationTargetException e) {
      throw new AssertionError(input + " breaks its target", e.getCause());
    }
  }

  /** The classes by their targets' names. */
  private static Map<String, String> targets() throws IOException {
    return files(SOURCES).stream()
        .filter(file -> file.toString().endsWith(SUFFIX))
        .collect(
            Collectors.toMap(
                file -> file.getFileName().toString().replace(SUFFIX, ""),
                file ->
                    SOURCES.relativize(file).toString().replace(".java", "").replace('/', '.')));
  }

  private static String targetOf(Path input) {
    return input.getParent().getFileName().toString();
  }

  private static List<Path> files(Path folder) throws IOException {
    try (Stream<Path> all = Files.walk(folder)) {
      return all.filter(Files::isRegularFile).sorted().toList();
    }
  }
}
