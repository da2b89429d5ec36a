package gpukeeper.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.host.SavedKernelLog;
import gpukeeper.ledger.Ledger;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.HostList;
import gpukeeper.source.replay.Capture;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Input past a parser's limit is refused unread: nothing could read these files to their end. */
class SizeLimitsTest {
  private static final long ENDLESS = 1L << 40;

  @TempDir Path folder;

  private Path endless(String name) throws IOException {
    try (RandomAccessFile sparse = new RandomAccessFile(folder.resolve(name).toFile(), "rw")) {
      sparse.setLength(ENDLESS);
    }
    return folder.resolve(name);
  }

  @Test
  void aLedger() throws IOException {
    Path file = endless("ledger.jsonl");
    assertThatThrownBy(new Ledger(folder)::load).hasMessageContaining("larger than 8 MiB");
    assertThat(file).hasSize(ENDLESS);
  }

  @Test
  void aSavedKernelLog() throws IOException {
    Path file = endless("kern.log");
    assertThatThrownBy(() -> SavedKernelLog.read(file)).hasMessageContaining("larger than 1 GiB");
  }

  @Test
  void aCapture() throws IOException {
    Path file = endless("capture.json");
    assertThatThrownBy(() -> Capture.read(file)).hasMessageContaining("larger than 16 MiB");
  }

  @Test
  void slurmsConfiguration() throws IOException {
    Path file = endless("slurm.conf");
    assertThatThrownBy(() -> GresConf.read(file, "n1")).hasMessageContaining("larger than 16 MiB");
  }

  @Test
  void aHostList() {
    assertThatThrownBy(() -> HostList.expand("n[0-999999999][0-999999999]"))
        .hasMessageContaining("more than 200000 names");
    assertThatThrownBy(() -> HostList.expand("n".repeat(200) + "[0-99999]"))
        .hasMessageContaining("4 MiB");
    assertThatThrownBy(() -> HostList.expand("[1]".repeat(100_000)))
        .hasMessageContaining("more than 255 characters");
  }
}
