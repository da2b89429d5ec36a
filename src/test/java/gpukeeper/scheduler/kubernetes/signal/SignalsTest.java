package gpukeeper.scheduler.kubernetes.signal;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.daemon.Schedulers;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.brake.FakeCluster;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.verdict.Fence;
import gpukeeper.node.GpuState;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.signal.Told.Kind;
import gpukeeper.scheduler.kubernetes.signal.Told.Subject;
import gpukeeper.testing.Nodes;
import gpukeeper.util.Json;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** What each history of verdicts tells. {@code SignalsIT} has the API server's side. */
class SignalsTest {
  private static final Path STORED = Path.of("src/test/resources/kubernetes/events-v1.json");
  private static final GpuVerdict SOUND = gpu(0, Health.HEALTHY, false);
  private static final GpuVerdict UNREAD = gpu(0, Health.UNKNOWN, false);
  private static final GpuVerdict LOST =
      gpu(0, Health.FAILED, true, cause("lost", Health.FAILED, "It is lost"));
  private static final GpuVerdict PEER =
      gpu(1, Health.HEALTHY, true, cause(Fence.WITH_PEER, Health.HEALTHY, "With its peer."));
  private static final GpuVerdict OTHER = gpu(1, Health.DEGRADED, false);
  private static final NodeVerdicts NO_DRIVER =
      new NodeVerdicts(
          "boot", List.of(cause("no-driver", Health.FAILED, "No driver")), List.of(UNREAD));

  private final CardText text = new CardText(new FakeCluster.Ledger(), Map.of());
  private final Node node = new Node();

  SignalsTest() {
    node.setMetadata(new ObjectMeta());
  }

  @Test
  void theConditionIsFalseOnlyForAFaultAndNamesTheFailedCardFirst() {
    assertThat(condition(verdicts(PEER, LOST)))
        .isEqualTo(
            new Condition(
                "False",
                "GpuFailed",
                "GPU 0 (GPU-0) at 0000:10:00.0: It is lost (lost)."
                    + " GPU 1 (GPU-1) at 0000:11:00.0: With its peer (fenced-with-peer)."));
    assertThat(condition(NO_DRIVER))
        .isEqualTo(new Condition("False", "NodeFailed", "No driver (no-driver)."));
    assertThat(gist(verdicts(SOUND, OTHER))).isEqualTo("True GpusHealthy");
    assertThat(gist(verdicts(SOUND, PEER))).isEqualTo("True GpuFenced");
    assertThat(gist(FakeCluster.failedByRule().withholding(true))).isEqualTo("False FenceWithheld");
  }

  @Test
  void theConditionSaysWhySoundCardsGetNoPod() {
    Condition fenced = condition(verdicts(SOUND, PEER));
    assertThat(fenced.taintedFor("a pod holds it").message())
        .isEqualTo(fenced.message() + " The whole node is kept from new pods: a pod holds it.");
    assertThat(fenced.taintedFor(null)).isEqualTo(fenced);
    assertThat(condition(NO_DRIVER).taintedFor("No driver")).isEqualTo(condition(NO_DRIVER));
  }

  @Test
  void aLostCardHasThePlaceThatTheLedgerRemembers() {
    GpuState state = Nodes.gpu(0, "x", Health.HEALTHY, Map.of());
    FakeCluster.Ledger ledger = new FakeCluster.Ledger();
    LedgerRecord.Stamp stamp = new LedgerRecord.Stamp(Instant.EPOCH, "boot");
    ledger
        .entries()
        .add(
            LedgerRecord.about(
                stamp, LedgerRecord.Type.SEEN, LOST.id(), state.card().facts(), null, "", null));
    assertThat(new CardText(ledger, Map.of(state.card().address(), "riser\n2")).describe(LOST))
        .isEqualTo("GPU 0 (GPU-0) at 0000:10:00.0, riser 2: It is lost (lost).");
  }

  @Test
  void notKnowingIsNotHealth() {
    assertThat(List.of(verdicts(), verdicts(UNREAD, OTHER), verdicts(gpu(0, Health.UNKNOWN, true))))
        .extracting(this::gist)
        .containsOnly("Unknown NotKnown");
  }

  @Test
  void eachChangeIsToldOnceAndAgainWhenItReturns() {
    assertThat(pass(verdicts(SOUND, OTHER), null)).isEmpty();
    assertThat(node.getMetadata().getAnnotations()).isEmpty();
    for (int time = 0; time < 2; time++) {
      assertThat(pass(verdicts(LOST, PEER), "a pod holds it"))
          .containsExactly("GpuNodeTainted", "GpuFailed", "GpuFenced", "GpuFenced");
      assertThat(pass(verdicts(LOST, PEER), null)).containsExactly("GpuNodeUntainted");
      Map<String, String> steady = Map.copyOf(node.getMetadata().getAnnotations());
      assertThat(pass(verdicts(LOST, PEER), null)).isEmpty();
      assertThat(node.getMetadata().getAnnotations()).isEqualTo(steady);
      assertThat(pass(verdicts(SOUND, OTHER), null))
          .containsExactly("GpuBackInService", "GpuBackInService");
    }
  }

  @Test
  void aMissingVerdictEndsNothing() {
    pass(verdicts(LOST), null);
    assertThat(pass(verdicts(UNREAD), null)).isEmpty();
    assertThat(pass(verdicts(), null)).isEmpty();
    assertThat(pass(NO_DRIVER, null)).containsExactly("GpuNodeFailed");
    assertThat(pass(verdicts(UNREAD), null)).isEmpty();
    assertThat(pass(verdicts(LOST), null)).containsExactly("GpuNodeRecovered");
  }

  @Test
  void aWithheldFenceIsNotCalledAFence() {
    assertThat(pass(FakeCluster.failedByRule().withholding(true), null))
        .containsExactly("GpuFailed");
    assertThat(pass(FakeCluster.failedByRule(), null)).containsExactly("GpuFenced");
  }

  @Test
  void version1IsReadWholeAndAReplacedCardIsForgotten() throws IOException {
    String stored = Files.readString(STORED).strip();
    assertThat(Json.compact(Told.parse(stored))).isEqualTo(stored);
    node.getMetadata().getAnnotations().put(Names.EVENTS_ANNOTATION, stored);
    assertThat(pass(verdicts(LOST), "a pod holds it")).isEmpty();
    assertThat(pass(verdicts(OTHER), null)).containsExactly("GpuNodeUntainted");
    assertThat(node.getMetadata().getAnnotations())
        .containsValue("{\"version\":1,\"serial\":4,\"subjects\":[]}");
  }

  @Test
  void aPodIsAVictimOnceAndNotForASoundPeer() {
    Pod both = pod("both");
    FenceState state =
        new FenceState(
            null, Map.of("GPU-0", List.of(both, both), "GPU-1", List.of(both, pod("beside"))));
    assertThat(Victim.all(verdicts(LOST, PEER), state))
        .containsExactly(new Victim(both, List.of(LOST)));
  }

  @Property(tries = 100, seed = "15")
  void whatWasToldIsReadBack(@ForAll Kind kind, @ForAll String card, @ForAll String pod) {
    Told told = Told.NOTHING.next(List.of(new Subject(kind, card, pod)));
    assertThat(Told.parse(Json.compact(told))).isEqualTo(told);
  }

  @Property(tries = 200, seed = "15")
  void aDamagedAnnotationHidesNoFault(
      @ForAll @IntRange(max = 250) int place, @ForAll @IntRange(max = 30) int cut)
      throws IOException {
    String damaged = new StringBuilder(Files.readString(STORED)).delete(place, place + cut) + "";
    node.getMetadata().getAnnotations().put(Names.EVENTS_ANNOTATION, damaged);
    assertThat(pass(verdicts(gpu(7, Health.FAILED, true)), null)).contains("GpuFailed");
  }

  /** The reasons of the Events that it would send. */
  private List<String> pass(NodeVerdicts verdicts, @Nullable String taintedFor) {
    List<String> reasons = new ArrayList<>();
    Actions dryRun = new Actions(true, step -> reasons.add(step.text().split(" ", -1)[3]));
    Settings settings =
        Settings.despiteMistakes(Schedulers.SETTINGS, null, Map.of(Setting.RUN_DIR, "/"), Map.of());
    Events events = new Events(new Cluster(settings), dryRun, node);
    new NodeEvents(events, node, text).tell(verdicts, taintedFor);
    events
        .changed()
        .ifPresent(told -> node.getMetadata().getAnnotations().put(Names.EVENTS_ANNOTATION, told));
    return reasons;
  }

  private Condition condition(NodeVerdicts verdicts) {
    return Condition.of(verdicts, text::describe);
  }

  private String gist(NodeVerdicts verdicts) {
    return condition(verdicts).status() + " " + condition(verdicts).reason();
  }

  private static NodeVerdicts verdicts(GpuVerdict... gpus) {
    return new NodeVerdicts("boot", List.of(), List.of(gpus));
  }

  private static GpuVerdict gpu(int index, Health health, boolean fenced, Cause... causes) {
    PciAddress address = PciAddress.parse("0000:1" + index + ":00.0").orElseThrow();
    GpuRef ref = new GpuRef("GPU-" + index, index, address, index, List.of());
    return new GpuVerdict(ref, health, fenced, false, List.of(causes));
  }

  private static Cause cause(String code, Health health, String meaning) {
    return new Cause(code, health, Remedy.NOTHING, meaning);
  }

  private static Pod pod(String uid) {
    Pod pod = new Pod();
    pod.setMetadata(new ObjectMeta());
    pod.getMetadata().setUid(uid);
    return pod;
  }
}
