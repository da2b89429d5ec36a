package gpukeeper.cli;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.config.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

class PlainCallTest {
  private static final List<String> WORDS =
      List.of(
          "--json --json=false --config --config=a --run-dir --run-dir=b=c --run-dir= --demo --demo=false --listen -h -- - -1 x false @file 'x' run"
              .split(" ", -1));

  @Test
  void theUsualCallsNeedNoParser() {
    assertThat(PlainCall.of(List.of("check"))).isPresent();
    assertThat(PlainCall.of(List.of("status", "--json"))).isPresent();
    assertThat(PlainCall.of(List.of("run", "--demo", "--listen", ":1")).orElseThrow().given())
        .isEqualTo(Map.of(Setting.DEMO, "true", Setting.LISTEN, ":1"));
  }

  @Test
  void whateverItTakesPicocliReadsAlike() {
    Random random = new Random(1);
    int taken = 0;
    for (int tries = 0; tries < 2000; tries++) {
      List<String> words = new ArrayList<>();
      words.add(List.of("run", "check", "status").get(random.nextInt(3)));
      random.ints(1 + random.nextInt(4), 0, WORDS.size()).forEach(at -> words.add(WORDS.get(at)));
      Optional<PlainCall> plain = PlainCall.of(words);
      if (plain.isPresent()) {
        taken++;
        String[] arguments = words.toArray(String[]::new);
        Subcommand parsed =
            (Subcommand)
                Parser.of(arguments).parseArgs(arguments).subcommand().commandSpec().userObject();
        assertThat(plain.get().given()).as("%s", words).isEqualTo(parsed.parsedFlags());
        assertThat(plain.get().command())
            .as("%s", words)
            .usingRecursiveComparison()
            .ignoringFields("spec", "flags")
            .isEqualTo(parsed);
      }
    }
    assertThat(taken).isGreaterThan(100);
  }
}
