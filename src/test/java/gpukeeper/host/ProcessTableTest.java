package gpukeeper.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.host.ProcessTable.Entry;
import java.io.IOException;
import java.nio.file.Path;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcessTableTest {
  private static String stat(String name, String state, int threads) {
    return "7 (%s) %s 5 7 6 0 -1 0 0 0 0 0 0 0 0 0 20 0 %d 0 4242 0 0\n"
        .formatted(name, state, threads);
  }

  @Property(seed = "1")
  void noNameCanChangeTheOtherFields(@ForAll String start, @ForAll String end) {
    String name = start + ") S 1 1 1 (" + end;
    assertThat(ProcessTable.parse(7, stat(name, "S", 1))).contains(new Entry(7, name, 5, 6, 4242));
  }

  @Property(seed = "1")
  void otherTextIsNoProcess(@ForAll String text) {
    assertThat(ProcessTable.parse(7, "7 (x) " + text)).isEmpty();
  }

  @Test
  void aZombieHasEndedUnlessOtherThreadsGoOn() {
    assertThat(ProcessTable.parse(7, stat("job", "Z", 1))).isEmpty();
    assertThat(ProcessTable.parse(7, stat("job", "Z", 4))).isPresent();
  }

  @Test
  void aRootWithoutProcessesShowsTheRealOnes(@TempDir Path root) throws IOException {
    ProcessTable table = new ProcessTable(root);
    long self = ProcessHandle.current().pid();
    long before = table.now();
    Process child = new ProcessBuilder("cat", "-", "").start();
    try {
      Entry entry = table.read(child.pid()).orElseThrow();
      assertThat(entry.started()).isBetween(before - 1, table.now() + 1);
      assertThat(table.search(each -> each.parent() == self)).contains(entry);
      assertThat(table.lineage(child.pid())).extracting(Entry::pid).startsWith(child.pid(), self);
      assertThat(table.arguments(child.pid())).containsExactly("cat", "-", "");
      assertThat(table.user(child.pid())).hasValue(table.ownUser());

      child.destroy();
      await().dontCatchUncaughtExceptions().until(() -> !table.isAlive(entry));
    } finally {
      child.destroyForcibly();
    }
  }
}
