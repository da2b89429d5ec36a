package gpukeeper.daemon;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.timeout;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import gpukeeper.export.Exporter;
import gpukeeper.node.NodeState;
import gpukeeper.node.Notice;
import gpukeeper.testing.Nodes;
import gpukeeper.testing.SimulatedClock;
import gpukeeper.util.Timetable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.mockito.InOrder;

class ExportsTest {
  private static final long PATIENCE = 30_000;

  @AutoClose private final Timetable timetable = new Timetable(Duration.ofMillis(10));
  private final SimulatedClock clock = new SimulatedClock();
  private final Supervisor supervisor = new Supervisor(timetable, clock);
  private final NodeState state = Nodes.of(List.of());
  private final Exports exports = new Exports(supervisor, () -> state);
  private final Exporter bad = exporter("bad");
  private final Exporter sound = exporter("sound");

  @BeforeEach
  void soundOneAsksToBeCalledOften() throws IOException {
    when(sound.export(any())).thenReturn(Duration.ofMillis(10));
  }

  @Test
  void oneThatCannotDeliverIsReportedUntilItCan() throws IOException {
    when(bad.export(any())).thenThrow(new IOException("The disk is full."));
    exports.soon();
    InOrder order = inOrder(bad, sound);
    order.verify(bad, timeout(PATIENCE).atLeastOnce()).export(state);
    order.verify(sound, timeout(PATIENCE).atLeast(5)).export(state);
    awaitNotices(List.of(new Notice("bad", "The disk is full.")));
    assertThat(exports.caughtUp(bad)).isTrue();

    doReturn(Timetable.ON_DEMAND).when(bad).export(any());
    awaitNotices(List.of());
  }

  @Test
  void aBugInOneHarmsNoOther() throws IOException {
    when(bad.export(any())).thenThrow(new IllegalStateException("made up by a test"));
    exports.soon();
    verify(sound, timeout(PATIENCE).atLeast(5)).export(state);
    await().dontCatchUncaughtExceptions().until(() -> !supervisor.isSound("bad"));
    assertThat(supervisor.notices())
        .singleElement()
        .extracting(Notice::text)
        .asString()
        .contains("has failed");
  }

  @Test
  void oneThatHangsIsReportedAndNotCalledAgain() throws IOException {
    CountDownLatch over = new CountDownLatch(1);
    when(bad.export(any()))
        .then(
            call -> {
              over.await();
              return Timetable.ON_DEMAND;
            });
    exports.soon();
    verify(sound, timeout(PATIENCE).atLeast(5)).export(state);
    exports.soon();
    clock.advance(Duration.ofSeconds(11));
    await()
        .dontCatchUncaughtExceptions()
        .untilAsserted(
            () ->
                assertThat(supervisor.notices())
                    .singleElement()
                    .extracting(Notice::text)
                    .asString()
                    .contains("bad part hangs"));
    verify(bad).export(state);

    over.countDown();
    awaitNotices(List.of());
  }

  private void awaitNotices(List<Notice> notices) {
    await().dontCatchUncaughtExceptions().until(supervisor::notices, notices::equals);
  }

  private Exporter exporter(String name) {
    Exporter exporter = mock(Exporter.class);
    when(exporter.name()).thenReturn(name);
    exports.add(exporter);
    return exporter;
  }
}
