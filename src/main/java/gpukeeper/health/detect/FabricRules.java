package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.Remedy.REBOOT;
import static gpukeeper.health.Remedy.RESET;
import static gpukeeper.health.detect.RuleBuilder.condition;
import static gpukeeper.health.detect.RuleBuilder.defect;
import static gpukeeper.health.detect.RuleBuilder.event;
import static gpukeeper.health.detect.RuleBuilder.mildDefect;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Card;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The NVSwitch fabric. What holds for every card is the node's fault, and what for some, theirs.
 */
public final class FabricRules {
  /** The fabric manager needs time after a boot. */
  static final Duration JOINING = Duration.ofMinutes(5);

  private static final int JOINED = 3;
  private static final int SUMMARY_UNHEALTHY = 2;
  private static final int SUMMARY_LIMITED = 3;

  /** The values from 2 up of bits 8 to 11 of the health mask. */
  private static final List<String> MISCONFIGURATIONS =
      List.of(
          "the system GUID is wrong",
          "the chassis serial number is wrong",
          "it has no partition",
          "it has too few NVLinks",
          "its firmware does not fit the fabric",
          "its location is invalid",
          "its state is invalid");

  private static final Pattern PORT = Pattern.compile("Fatal, Link \\d");

  static final Rule SWITCH_FATAL =
      event("nvswitch-fatal", FAILED, REBOOT, "An NVSwitch reported a fatal error");

  /** NVML does not tell which card is on a port. That card's links go down, or it logs Xid 74. */
  static final Rule SWITCH_PORT =
      event("nvswitch-port", DEGRADED, NOTHING, "One port of an NVSwitch has failed")
          .advice("Reset the GPU whose links are down, or reboot once the jobs have ended");

  public static final Rule FABRIC_FAILED =
      defect("fabric-failed", FAILED, REBOOT, "The GPUs have not joined the NVSwitch fabric")
          .advice("Try restarting nvidia-fabricmanager first")
          .watches(Reading.FABRIC_STATE, Reading.FABRIC_FAILED)
          .lasting(JOINING)
          .ofNode(FabricRules::noneJoined);

  static final List<Rule> ALL =
      List.of(
          SWITCH_FATAL,
          SWITCH_PORT,
          FABRIC_FAILED,
          defect("fabric-refused", FAILED, RESET, "The GPU has not joined the NVSwitch fabric")
              .advice("/var/log/fabricmanager.log gives the cause")
              .watches(Reading.FABRIC_STATE, Reading.FABRIC_FAILED)
              .ofCard(FabricRules::leftOut),
          defect("fabric-unhealthy", FAILED, RESET, "The GPU's fabric is unhealthy")
              .advice("If that does not help, check the fabric manager and the switches")
              .watches(
                  Reading.FABRIC_STATE, Reading.FABRIC_HEALTH_MASK, Reading.FABRIC_HEALTH_SUMMARY)
              .ofCard(gpu -> health(gpu, true)),
          // DCGM fails these too, but work goes on at less speed, and a recovery ends by itself.
          mildDefect("fabric-limited", "The GPU's fabric works below its capacity")
              .advice("If it lasts, check the fabric manager and the switches")
              .watches(
                  Reading.FABRIC_STATE, Reading.FABRIC_HEALTH_MASK, Reading.FABRIC_HEALTH_SUMMARY)
              .ofCard(gpu -> health(gpu, false)),
          condition(
                  "nvswitch-link",
                  FAILED,
                  RESET,
                  "The GPU has lost links to an NVSwitch that reported a fatal error")
              .watches(Reading.MIG_ENABLED, Reading.FABRIC_STATE)
              .ofCard(gpu -> NvLinkRules.down(gpu).unless(!gpu.node().has(SWITCH_PORT))));

  private FabricRules() {}

  /** NVIDIA's fabric manager guide lists the SXids that are fatal to the whole fabric. */
  static Rule forSxid(int number, String text) {
    boolean wholeFabric =
        List.of(10003, 12020, 22003, 22011).contains(number)
            || (number >= 23001 && number <= 23017);
    return !wholeFabric && PORT.matcher(text).lookingAt() ? SWITCH_PORT : SWITCH_FATAL;
  }

  public static boolean isWaiting(Card card) {
    return card.readings().get(Reading.FABRIC_STATE) < JOINED;
  }

  /** Long after the boot, a card has only a reset to get over. */
  private static Duration timeToJoin(NodeContext node) {
    return node.host().uptime() == null || node.justBooted()
        ? JOINING
        : node.grace(Duration.ofMinutes(1));
  }

  private static CheckResult notJoined(NodeContext node, Card card) {
    return isWaiting(card)
        ? CheckResult.present("still waiting").ifItLasts(timeToJoin(node))
        : CheckResult.atLeast(card.readings().get(Reading.FABRIC_FAILED), 1, "refused");
  }

  private static CheckResult noneJoined(NodeContext node) {
    List<CheckResult> cards = node.cards().stream().map(card -> notJoined(node, card)).toList();
    if (cards.contains(CheckResult.ABSENT)) {
      return CheckResult.ABSENT;
    }
    long waiting = node.cards().stream().filter(FabricRules::isWaiting).count();
    long refused = cards.stream().filter(CheckResult::isPresent).count() - waiting;
    return CheckResult.present(refused + " refused, " + waiting + " still waiting")
        .ifItLasts(waiting == 0 ? Duration.ZERO : timeToJoin(node))
        .unless(refused + waiting < 2);
  }

  /** The cards are read by turns, so for a moment the fault of all can look like one card's. */
  private static CheckResult leftOut(CardContext gpu) {
    CheckResult own = notJoined(gpu.node(), gpu.card());
    if (!own.isPresent()) {
      return own;
    }
    return gpu.node().has(FABRIC_FAILED)
        ? CheckResult.ABSENT
        : own.unless(noneJoined(gpu.node()).isPresent());
  }

  /** Each field of two bits is 0 for not supported, 1 for true and 2 for false. */
  private static CheckResult health(CardContext gpu, boolean grave) {
    double summary = gpu.get(Reading.FABRIC_HEALTH_SUMMARY);
    if (gpu.get(Reading.FABRIC_STATE) != JOINED
        || Double.isNaN(gpu.get(Reading.FABRIC_HEALTH_MASK))) {
      return CheckResult.CANNOT_TELL;
    }
    long mask = (long) gpu.get(Reading.FABRIC_HEALTH_MASK);
    List<String> words = new ArrayList<>();
    int setUp = (int) (mask >> 8 & 0xf) - 2;
    if (setUp >= 0) {
      words.add(
          setUp < MISCONFIGURATIONS.size()
              ? MISCONFIGURATIONS.get(setUp)
              : "it is configured wrongly");
    }
    addIfTrue(words, mask >> 4, "a route is unhealthy");
    boolean unhealthy = !words.isEmpty() || summary == SUMMARY_UNHEALTHY;
    addIfTrue(words, mask, "its bandwidth is degraded");
    addIfTrue(words, mask >> 2, "a route is being recovered");
    addIfTrue(words, mask >> 6, "it is recovering from an access timeout");
    boolean unwell = unhealthy || !words.isEmpty() || summary == SUMMARY_LIMITED;
    if (!unwell || (grave && !unhealthy)) {
      return CheckResult.ABSENT;
    }
    String what = words.isEmpty() ? "the driver's summary says so" : String.join(", ", words);
    return CheckResult.present(what + "; health mask 0x" + Long.toHexString(mask))
        .unless(unhealthy && !grave);
  }

  private static void addIfTrue(List<String> words, long field, String meaning) {
    if ((field & 3) == 1) {
      words.add(meaning);
    }
  }
}
