package gpukeeper.host;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.util.FileChanges;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Follows {@code /dev/kmsg}, or a FIFO or regular file in its format. Only the first 8192 bytes of
 * a line are read.
 */
public final class KernelLog implements AutoCloseable {
  /** Hears of the log. Calls never overlap, but need not come from one thread. */
  public interface Listener {
    /** May block, which holds the reading back. {@link KernelLog#close} interrupts it. */
    void event(KernelEvent e);

    /** Called once: the backlog present at the start is delivered, or the log cannot be read. */
    void caughtUp();

    /** Called on change: why the log cannot be read and the remedy, or null when it can again. */
    void problem(@Nullable String why);

    /** The kernel overwrote records before they were read. */
    void overwritten(long records);
  }

  /** Only a reader that stays can wait for the newline of a file's last line. */
  private enum Stay {
    FOR_GOOD,
    FOR_A_LOOK,
    FOR_THE_BACKLOG
  }

  private static final long POLL_MILLIS = 100;
  private static final int FAILED_READS_LIMIT = 100;
  private static final int FILE_TYPE_BITS = 0xf000;
  private static final int CHARACTER_DEVICE = 0x2000;

  private static final long LOOK_MILLIS = 20;
  private static final int LOOKS_WHEN_BUSY = 50;
  private static final int LOOKS_WHEN_QUIET = 10;

  private final Path file;
  private final Stay stay;
  private final KernelLogDelivery delivery;
  private final KmsgDecoder decoder;
  private final GrowingFile growingFile;
  private final Thread reader;

  /** Odd while the reader is in a call that can wait for the log's next record. */
  private final AtomicLong waits = new AtomicLong();

  /** Skips the records of the backlog up to {@code afterSequence}; -1 skips none. */
  public KernelLog(Path file, long afterSequence, Listener listener) {
    this(file, afterSequence, listener, Stay.FOR_GOOD);
  }

  private KernelLog(Path file, long afterSequence, Listener listener, Stay stay) {
    this.file = file;
    this.stay = stay;
    delivery = new KernelLogDelivery(afterSequence, listener);
    decoder = new KmsgDecoder(delivery::record);
    growingFile = new GrowingFile(file, decoder);
    reader = Threads.unstarted("kernel-log", this::follow);
  }

  /** Follows the log too, but takes a file's last line even if it lacks a newline. */
  public static KernelLog forOneLook(Path file, long afterSequence, Listener listener) {
    return new KernelLog(file, afterSequence, listener, Stay.FOR_A_LOOK);
  }

  /** Delivers all that the log holds now, with a file's last line even if it lacks a newline. */
  public static void readOnce(Path file, Listener listener) {
    try (KernelLog log = new KernelLog(file, -1, listener, Stay.FOR_THE_BACKLOG)) {
      log.start();
      log.delivery.awaitCaughtUp();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  public void start() {
    reader.start();
  }

  /** Returns at once. No call to the listener begins afterwards. */
  @Override
  public void close() {
    delivery.stop();
    // An interrupt waits for the read that it breaks, which a hung file system never ends.
    Threads.start("kernel-log-close", reader::interrupt);
  }

  private void follow() {
    try (FileChanges changes = new FileChanges(file)) {
      while (!delivery.isStopped()) {
        try {
          read();
        } catch (IOException e) {
          if (e instanceof NoSuchFileException) {
            delivery.backlogRead();
          }
          delivery.problem(explain(e));
        }
        caughtUp();
        changes.await();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void read() throws IOException, InterruptedException {
    BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
    if (attributes.isDirectory()) {
      throw new IOException("it is a folder");
    }
    if (attributes.isRegularFile()) {
      delivery.fromDevice(false);
      growingFile.readNew();
      reachedEnd();
      return;
    }
    int mode = (int) Files.getAttribute(file, "unix:mode");
    try (FileChannel channel = openStream()) {
      delivery.fromDevice((mode & FILE_TYPE_BITS) == CHARACTER_DEVICE);
      delivery.problem(null);
      // A FIFO stays open between writers, or what the next one writes could be thrown away.
      do {
        readStream(channel);
        reachedEnd();
        caughtUp();
        Thread.sleep(POLL_MILLIS);
      } while (Objects.equals(attributes.fileKey(), fileKey()));
    }
  }

  private @Nullable Object fileKey() throws IOException {
    return Files.readAttributes(file, BasicFileAttributes.class).fileKey();
  }

  private FileChannel openStream() throws IOException {
    if (!delivery.isCaughtUp()) {
      Threads.start("kernel-log-backlog", this::watchForEndOfBacklog);
    }
    waits.incrementAndGet();
    try {
      return FileChannel.open(file);
    } finally {
      waits.incrementAndGet();
    }
  }

  /** Reads to the end of the stream, which the device never reaches. */
  void readStream(ReadableByteChannel channel) throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(KmsgDecoder.RECORD_LIMIT);
    int failures = 0;
    while (!delivery.isStopped()) {
      waits.incrementAndGet();
      try {
        if (channel.read(buffer.clear()) < 0) {
          return;
        }
        failures = 0;
      } catch (IOException e) {
        // After EPIPE or EINVAL the next read works. Java names them only in the locale's words.
        if (++failures == FAILED_READS_LIMIT) {
          throw e;
        }
      } finally {
        waits.incrementAndGet();
      }
      decoder.accept(buffer.flip());
      checkFormat();
    }
  }

  /**
   * Java cannot ask whether a read would block, so the backlog counts as read once the reader is
   * seen waiting: for 0.2 s on a quiet log, or 1 s in all on one that never rests. Looks are
   * counted instead of time, so that a pause of the whole process does not pass for silence.
   */
  private void watchForEndOfBacklog() {
    long before = 0;
    int looks = 0;
    try {
      while (!delivery.isCaughtUp() && !delivery.isStopped()) {
        Thread.sleep(LOOK_MILLIS);
        long now = waits.get();
        if (now % 2 == 1) {
          looks += now == before ? LOOKS_WHEN_BUSY / LOOKS_WHEN_QUIET : 1;
        }
        before = now;
        if (looks >= LOOKS_WHEN_BUSY) {
          delivery.backlogRead();
          caughtUp();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void reachedEnd() {
    if (stay != Stay.FOR_GOOD) {
      decoder.endLine();
    }
    delivery.backlogRead();
    checkFormat();
  }

  private void checkFormat() {
    delivery.problem(
        decoder.isOtherFormat()
            ? "The kernel log "
                + file
                + " is not in the format of /dev/kmsg (priority,sequence,microseconds,flag;text)."
                + " Point --kernel-log at /dev/kmsg or a copy of it, not at dmesg or syslog text."
            : null);
  }

  private void caughtUp() {
    synchronized (delivery) {
      delivery.caughtUp();
      if (stay == Stay.FOR_THE_BACKLOG) {
        delivery.stop();
      }
    }
  }

  String explain(IOException failure) {
    String start = "Cannot read the kernel log " + file + ": ";
    if (failure instanceof NoSuchFileException) {
      return start
          + "it does not exist. Check --kernel-log. In a container, pass the device in (the chart's"
          + " kernelLog.enabled); under systemd, turn off PrivateDevices= and ProtectKernelLogs=.";
    }
    if (failure instanceof AccessDeniedException) {
      return start
          + "permission denied. Let this user read it; under systemd, turn off ProtectKernelLogs=.";
    }
    if (failure instanceof FileSystemException refusal) {
      return start
          + refusal.getReason()
          + ". Check --kernel-log. /dev/kmsg needs CAP_SYSLOG or kernel.dmesg_restrict=0, and is"
          + " closed to all by printk.devkmsg=off.";
    }
    return start + failure.getMessage() + ". Point --kernel-log at /dev/kmsg or a copy of it.";
  }
}
