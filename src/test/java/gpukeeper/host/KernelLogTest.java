package gpukeeper.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.util.Program;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class KernelLogTest {
  /** Notes each call as a word: an event as its sequence number. */
  private static class Heard implements KernelLog.Listener {
    final Queue<String> calls = new ConcurrentLinkedQueue<>();
    volatile String lastProblem = "";

    @Override
    public void event(KernelEvent e) {
      calls.add("" + e.sequence());
    }

    @Override
    public void caughtUp() {
      calls.add("caught-up");
    }

    @Override
    public void problem(@Nullable String why) {
      lastProblem = why == null ? lastProblem : why;
      calls.add(why == null ? "readable" : "problem");
    }

    @Override
    public void overwritten(long records) {
      calls.add("lost-" + records);
    }
  }

  private Heard heard = new Heard();
  private Path file;
  private KernelLog log;

  @BeforeEach
  void chooseFile(@TempDir Path folder) {
    file = folder.resolve("kmsg");
    log = new KernelLog(file, -1, heard);
  }

  @AfterEach
  void stop() {
    log.close();
  }

  private static String xids(int... sequences) {
    return IntStream.of(sequences)
        .mapToObj(n -> "4," + n + ",100,-;NVRM: Xid (PCI:0000:2a:00): 13, Graphics Exception\n")
        .collect(Collectors.joining());
  }

  private void follow(long afterSequence) {
    log = new KernelLog(file, afterSequence, heard);
    log.start();
  }

  private void expect(String calls) {
    await().untilAsserted(() -> assertThat(String.join(" ", heard.calls)).isEqualTo(calls));
  }

  private void makeFifo() throws IOException {
    assertThat(Program.run(List.of("mkfifo", file.toString()), Duration.ofSeconds(30)).exitCode())
        .isZero();
  }

  @Test
  void onlyTheBacklogIsSkippedBySequence() throws IOException {
    Files.writeString(file, xids(1, 2, 3));
    follow(2);
    expect("3 caught-up");
    Files.writeString(file, xids(9, 1), APPEND);
    expect("3 caught-up 9 1");
  }

  @Test
  void aRecordThatAProgramWroteIsNotTrusted() throws IOException {
    Files.writeString(file, xids(1).replaceFirst("4", "12") + xids(2).replaceFirst("4", "7"));
    follow(-1);
    expect("2 caught-up");
  }

  @Test
  void aHalfWrittenLineWaitsForItsEnd() throws IOException {
    Files.writeString(file, xids(1).strip());
    follow(-1);
    expect("caught-up");
    Files.writeString(file, "\n", APPEND);
    expect("caught-up 1");
  }

  @Test
  void aFileThatStartsAnewIsReadFromItsStartAndACopyIsNot() throws IOException {
    Files.writeString(file, xids(5));
    follow(-1);
    expect("5 caught-up");
    Files.writeString(file, xids(1, 2));
    expect("5 caught-up 1 2");
    Files.move(Files.writeString(file.resolveSibling("new"), xids(1, 2, 3)), file, ATOMIC_MOVE);
    expect("5 caught-up 1 2 3");
    Files.move(Files.writeString(file.resolveSibling("new"), xids(7)), file, ATOMIC_MOVE);
    expect("5 caught-up 1 2 3 7");
  }

  @Test
  void aMissingFileIsReportedOnceAndReadWhenItComes() throws IOException {
    follow(5);
    expect("problem caught-up");
    assertThat(heard.lastProblem).contains(file.toString(), "does not exist", "--kernel-log");
    Files.move(Files.writeString(file.resolveSibling("new"), xids(1)), file, ATOMIC_MOVE);
    expect("problem caught-up 1 readable");
  }

  @Test
  void aFolderOrAnotherFormatIsAProblem() throws IOException {
    KernelLog.readOnce(file.getParent(), heard);
    assertThat(heard.lastProblem).contains("folder");
    KernelLog.readOnce(Files.writeString(file, "[ 12.5] NVRM: Xid (PCI:0000:2a:00): 79,\n"), heard);
    assertThat(heard.lastProblem).contains("not in the format");
  }

  @Test
  void aRefusalNamesItsRemedy() {
    assertThat(log.explain(new FileSystemException("kmsg", null, "Operation not permitted")))
        .contains("Operation not permitted", "CAP_SYSLOG");
    assertThat(log.explain(new AccessDeniedException("kmsg"))).contains("Let this user read it");
  }

  @Test
  void aFifoIsFollowedFromWriterToWriter() throws IOException {
    makeFifo();
    follow(-1);
    expect("caught-up");
    Files.writeString(file, xids(1), APPEND);
    expect("caught-up 1");
    Files.writeString(file, xids(5), APPEND);
    expect("caught-up 1 5");
  }

  @Test
  void closingEndsAReaderThatWaitsForARecord() throws IOException {
    makeFifo();
    follow(-1);
    expect("caught-up");
    try (OutputStream writer = Files.newOutputStream(file)) {
      writer.write(xids(1).getBytes(UTF_8));
      expect("caught-up 1");
      log.close();
      await()
          .untilAsserted(
              () -> assertThatThrownBy(() -> writer.write('\n')).isInstanceOf(IOException.class));
    }
  }

  @Test
  void closingFreesABlockedListener() throws IOException {
    heard =
        new Heard() {
          @Override
          public void event(KernelEvent e) {
            super.event(e);
            try {
              new CountDownLatch(1).await();
            } catch (InterruptedException stopped) {
              calls.add("interrupted");
            }
          }
        };
    Files.writeString(file, xids(1, 2));
    follow(-1);
    expect("1");
    log.close();
    expect("1 interrupted");
  }

  @Test
  void aListenerThatThrowsStillHearsTheRest() throws IOException {
    heard =
        new Heard() {
          @Override
          public void event(KernelEvent e) {
            super.event(e);
            throw new IllegalStateException("thrown by the test");
          }
        };
    KernelLog.readOnce(Files.writeString(file, xids(1, 2)), heard);
    assertThat(heard.calls).containsExactly("1", "2", "caught-up");
  }

  @Test
  void aLookTakesALastLineWithoutItsNewlineAndGoesOn() throws IOException {
    log = KernelLog.forOneLook(Files.writeString(file, xids(1, 2).strip()), -1, heard);
    log.start();
    expect("1 2 caught-up");
    Files.writeString(file, "\n" + xids(3), APPEND);
    expect("1 2 caught-up 3");
  }

  @Test
  void readOnceDeliversAFloodToItsLastByte() throws IOException {
    Files.writeString(file, xids(IntStream.range(0, 100_000).toArray()).strip());
    KernelLog.readOnce(file, heard);
    assertThat(heard.calls).hasSize(100_001).endsWith("99999", "caught-up");
  }

  @Test
  void readOnceReturnsFromALogWithoutAnEnd() throws IOException {
    makeFifo();
    try (RandomAccessFile writer = new RandomAccessFile(file.toFile(), "rw")) {
      writer.writeBytes(xids(1, 2));
      KernelLog.readOnce(file, heard);
      assertThat(heard.calls).containsExactly("1", "2", "caught-up");
    }
  }

  @Test
  void theDeviceReportsGapsAndIsNotReplayedWhenOpenedAgain() {
    KernelLogDelivery delivery = new KernelLogDelivery(11, heard);
    delivery.fromDevice(true);
    for (int sequence : new int[] {10, 11, 12, 20, 12, 20, 21}) {
      delivery.record(new KmsgRecord(4, sequence, 0, "NVRM: a line"));
      delivery.backlogRead();
    }
    delivery.record(new KmsgRecord(12, 22, 0, "a program's line leaves no gap"));
    delivery.record(new KmsgRecord(4, 23, 0, "NVRM: a line"));
    assertThat(heard.calls).containsExactly("12", "lost-7", "20", "21", "23");
  }

  @Test
  void readingGoesOnAfterABrokenPipeButNotAfterEndlessErrors() {
    Iterator<String> reads = List.of(xids(1), "", xids(9)).iterator();
    ReadableByteChannel device =
        new ReadableByteChannel() {
          @Override
          public int read(ByteBuffer buffer) throws IOException {
            String record = reads.hasNext() ? reads.next() : "";
            if (record.isEmpty()) {
              throw new IOException("Broken pipe");
            }
            return buffer.put(record.getBytes(UTF_8)).position();
          }

          @Override
          public boolean isOpen() {
            return true;
          }

          @Override
          public void close() {}
        };
    assertThatThrownBy(() -> log.readStream(device)).hasMessage("Broken pipe");
    assertThat(heard.calls).containsExactly("1", "9");
  }
}
