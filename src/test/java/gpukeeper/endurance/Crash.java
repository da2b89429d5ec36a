package gpukeeper.endurance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Call;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** SIGSEGV inside a random function of the library. */
final class Crash implements Death {
  private static final int ABORTED = 128 + 6;
  private static final Pattern FRAME = Pattern.compile("[ .](nvml[A-Z]\\w+)[+(]");
  private static final Duration UNTIL_ALL_CRASH = Duration.ofMillis(1500);

  private final Random random;
  private final Lifeline life;
  private final Daemon daemon;
  private final StandIn nvml;
  private final Story story;
  private final List<String> ofStartUp;

  /** For a daemon that has just become ready for the first time. */
  Crash(Random random, Lifeline life, StandIn nvml, Story story) {
    this.random = random;
    this.life = life;
    this.daemon = life.daemon;
    this.nvml = nvml;
    this.story = story;
    ofStartUp = StandIn.functions().stream().filter(name -> nvml.call(name).count() > 0).toList();
  }

  /** Which functions a ready daemon still calls is its business, so ever more of them crash. */
  @Override
  public void strike(Runnable lastStraw) throws IOException, InterruptedException {
    List<String> order = shuffled();
    lastStraw.run();
    for (String function : order) {
      nvml.call(function).crashes();
      life.pause(UNTIL_ALL_CRASH.toNanos() / order.size());
    }
    confirm("crashes when ready", order);
  }

  @Override
  public void strikeAtStart() throws IOException, InterruptedException {
    List<String> one = shuffled().stream().filter(ofStartUp::contains).limit(1).toList();
    one.stream().map(nvml::call).forEach(Call::crashes);
    // As after a clean stop. Otherwise a child would meet the crash in the daemon's place.
    Files.deleteIfExists(daemon.runDir().resolve("daemon.started"));
    life.launch();
    life.pause(Duration.ofMinutes(1).toNanos());
    confirm("crashes in start-up", one);
  }

  private List<String> shuffled() {
    List<String> functions = new ArrayList<>(StandIn.functions());
    Collections.shuffle(functions, random);
    return functions;
  }

  private void confirm(String kind, List<String> armed) throws IOException {
    assertThat(daemon.awaitExit().status()).as("exit status").isEqualTo(ABORTED);
    armed.stream().map(nvml::call).forEach(Call::recovers);
    Path report = daemon.stateDir().resolve("crash.log");
    String text = new String(Files.readAllBytes(report), UTF_8);
    assertThat(text).as("%s", report).contains("SIGSEGV", "pid=" + daemon.pid() + ",");
    Matcher frame = FRAME.matcher(text);
    story.count(kind, "");
    if (frame.find()) {
      story.crashedIn(frame.group(1));
    }
  }
}
