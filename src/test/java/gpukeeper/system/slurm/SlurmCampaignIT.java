package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.api.RunFolder;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A seeded site and seeded faults under a full queue. It prints a line of figures for each fault.
 */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class SlurmCampaignIT {
  private static final long GRACE_MILLIS = 2000;

  /** Keeps jobs of each type waiting. Each notes its start, and some stay for a while. */
  private static final String FEEDER =
      """
      work='echo $(date +%s%3N) $SLURM_JOB_GPUS >>/tmp/starts; sleep $((SLURM_JOB_ID % 4 * 3 + 1))'
      while sleep 1; do
        for share; do
          type=${share%:*} depth=${share#*:}
          for ((n = $(squeue -h -t PD -n $type -o %r | grep -vc BeginTime); n < depth; n++)); do
            sbatch -Q -J $type --gres=gpu:$type:1 --time=5 -o /dev/null --wrap "$work" || break
          done
        done
      done
      """;

  private enum Mishap {
    NO_PASS_COMES,
    THE_JOBS_ARE_REQUEUED,
    THE_PLACEHOLDERS_ARE_CANCELLED,
    THE_PASS_IS_KILLED,
    THE_CONTROLLER_IS_DOWN
  }

  private record Start(long millis, String gpu) {}

  private TenGpuNode node;
  private boolean detected;

  @ParameterizedTest
  @CsvSource({"TRIXIE, 1", "FORKY, 2"})
  void noJobStartsOnAFencedGpu(DebianRoot root, int seed, @TempDir Path dir) throws IOException {
    play(root, seed, 2, dir);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  @Tag("long")
  @Execution(ExecutionMode.SAME_THREAD)
  void norWithMoreSeeds(DebianRoot root, int seed, @TempDir Path dir) throws IOException {
    play(root, seed, Mishap.values().length, dir);
  }

  static Stream<Arguments> seeds() {
    return IntStream.rangeClosed(3, 10)
        .mapToObj(seed -> Arguments.of(seed % 2 == 0 ? DebianRoot.TRIXIE : DebianRoot.FORKY, seed));
  }

  private void play(DebianRoot root, int seed, int faults, Path dir) throws IOException {
    Random random = new Random(seed * 7919L);
    Set<SiteRule> rules = EnumSet.allOf(SiteRule.class);
    rules.removeIf(rule -> random.nextBoolean());
    if (root == DebianRoot.TRIXIE || rules.contains(SiteRule.TWO_TYPES)) {
      rules.remove(SiteRule.DETECTION);
    }
    // Together they allow no placeholder.
    if (rules.contains(SiteRule.PROLOG)) {
      rules.remove(SiteRule.PROLOG_AT_ALLOCATION);
    }
    detected = rules.contains(SiteRule.DETECTION);
    try (TenGpuNode started = TenGpuNode.setUp(root, dir, rules.toArray(SiteRule[]::new))) {
      node = started;
      if (rules.contains(SiteRule.PROLOG)) {
        // As the manual asks, ours comes first.
        String theirs = "Prolog=/etc/slurm/site-prolog\n";
        node.reconfigure(text -> text.replace(theirs, "") + theirs);
      }
      boolean evict = random.nextBoolean();
      node.configure("enforce: {scheduler: slurm, evict: " + evict + "}");
      boolean reserved = random.nextInt(3) > 0;
      if (reserved) {
        node.reserveIn90Days();
      }
      node.slurm.writeProgram("/tmp/feed", "#!/bin/bash\n" + FEEDER);
      // Jobs start in order, so a type with more than its share of the queue leaves the other idle.
      String types = rules.contains(SiteRule.TWO_TYPES) ? "rtx8000:8 a40:12" : "rtx8000:10";
      node.slurm.runAs("alice", "sh", "-c", "setsid -f /tmp/feed " + types + " >&- 2>&-").text();
      List<Mishap> mishaps = List.of(Mishap.values());
      for (int fault = 0; fault < faults; fault++) {
        Mishap mishap = mishaps.get((2 * seed + fault) % mishaps.size());
        String figures = fault(random, mishap);
        System.out.printf(
            "%s seed %d %s evict=%s reserved=%s, %s: %s%n",
            root, seed, rules, evict, reserved, mishap, figures);
      }
    }
  }

  private String fault(Random random, Mishap mishap) throws IOException {
    awaitStartsOn(indices(IntStream.range(0, 10).boxed().toList()), System.currentTimeMillis());
    int card = random.nextInt(10);
    boolean lost = random.nextInt(4) > 0;
    List<String> fenced = indices(card == 2 || card == 4 ? List.of(2, 4) : List.of(card));
    if (lost) {
      node.nvml.gpu(card).fallsOffTheBus();
    } else {
      node.gpukeeper("quarantine", "" + card, "--reason=hums").text();
    }
    node.awaitFenced(fenced.size());
    Path fences = new RunFolder(node.daemon.runDir()).fences();
    node.await("the verdict", () -> Files.readString(fences).contains("\"fenced\":true"));
    long verdict = Files.getLastModifiedTime(fences).toMillis();
    if (lost) {
      node.sh("echo " + indices(List.of(card)).get(0) + " >/tmp/dead");
    }

    long calm = suffer(mishap, fenced, verdict);
    List<String> sound = new ArrayList<>(indices(IntStream.range(0, 10).boxed().toList()));
    sound.removeAll(fenced);
    node.passUntil(
        "placeholders", () -> node.placeholders().containsAll(fenced), Duration.ofSeconds(20));
    long placed = System.currentTimeMillis();
    awaitStartsOn(sound, placed);
    long back = sound.stream().mapToLong(gpu -> firstStart(gpu, placed)).max().orElseThrow();
    passAndCheck(fenced);

    List<Start> starts = starts().stream().filter(it -> it.millis() > verdict).toList();
    long last =
        starts.stream()
            .filter(it -> fenced.contains(it.gpu()))
            .mapToLong(Start::millis)
            .max()
            .orElse(verdict);
    assertThat(last - verdict).as("ms to the last start on " + fenced).isLessThan(GRACE_MILLIS);
    assertThat(node.sh("squeue -h -t PD -o %r")).doesNotContain("held", "Held");

    node.sh("rm -f /tmp/dead");
    node.mend(card);
    node.enforce();
    return "last start on a fenced GPU %d ms after the verdict; all sound ones in use %.0f s after the last mishap; %d starts"
        .formatted(last - verdict, (back - calm) / 1000.0, starts.size());
  }

  /** Returns when it was over. */
  private long suffer(Mishap mishap, List<String> fenced, long verdict) {
    switch (mishap) {
      case NO_PASS_COMES -> {
        node.await("the guard's own pass", () -> node.placeholders().containsAll(fenced));
        return verdict;
      }
      case THE_JOBS_ARE_REQUEUED -> {
        passAndCheck(fenced);
        node.sh("squeue -h -t R --user=alice -o %A | xargs -r scontrol requeue Incomplete || :");
      }
      case THE_PLACEHOLDERS_ARE_CANCELLED -> {
        passAndCheck(fenced);
        node.sh("scancel --user=root");
      }
      case THE_PASS_IS_KILLED -> {
        String pass = String.join(" ", node.command("enforce"));
        node.sh("timeout -s KILL 1.5 " + pass + " || :");
        Threads.pause(Duration.ofSeconds(5));
      }
      case THE_CONTROLLER_IS_DOWN -> {
        node.slurm.stopDaemon("slurmctld");
        assertThat(node.gpukeeper("enforce").status()).isEqualTo(1);
        node.slurm.startDaemon("slurmctld");
      }
    }
    return System.currentTimeMillis();
  }

  /** After exit 0, each fenced GPU is taken or has placeholders waiting, or the node is shut. */
  private void passAndCheck(List<String> fenced) {
    Outcome pass = node.gpukeeper("enforce");
    if (pass.status() == 0) {
      String before = String.join(" ", node.placeholders());
      String state = node.sh("scontrol --details --oneliner show node");
      boolean shut = state.matches(".* State=\\S*(DRAIN|COMPLETING).*");
      boolean waiting = (before + node.placeholders()).contains("PENDING");
      assertThat(shut || waiting || node.usedGpus(state).containsAll(fenced))
          .as(pass.out() + state)
          .isTrue();
    }
  }

  private List<String> indices(List<Integer> cards) {
    return cards.stream().map(card -> "" + (detected ? 9 - card : card)).toList();
  }

  private void awaitStartsOn(List<String> gpus, long after) {
    node.await(
        "jobs on " + gpus,
        () ->
            starts().stream()
                .filter(it -> it.millis() > after)
                .map(Start::gpu)
                .toList()
                .containsAll(gpus));
  }

  private long firstStart(String gpu, long after) {
    return starts().stream()
        .filter(it -> it.gpu().equals(gpu) && it.millis() > after)
        .mapToLong(Start::millis)
        .min()
        .orElseThrow();
  }

  private List<Start> starts() {
    return node.slurm
        .run("cat", "/tmp/starts")
        .out()
        .lines()
        .map(line -> line.split(" ", -1))
        .map(words -> new Start(Long.parseLong(words[0]), words[1]))
        .toList();
  }
}
