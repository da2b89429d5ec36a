package gpukeeper.endurance;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Daemon;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.nio.file.WatchService;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;

/** SIGKILL, after a random time or as the daemon touches a file. */
final class Kill implements Death {
  private static final int KILLED = 128 + 9;
  private static final int LONGEST_WAIT_MILLIS = 1500;

  private final Random random;
  private final Lifeline life;
  private final Daemon daemon;
  private final Remains remains;
  private final Story story;

  Kill(Random random, Lifeline life, Remains remains, Story story) {
    this.random = random;
    this.life = life;
    this.daemon = life.daemon;
    this.remains = remains;
    this.story = story;
  }

  @Override
  public void strike(Runnable lastStraw) throws IOException, InterruptedException {
    if (random.nextBoolean()) {
      awaitWriteAfter(lastStraw);
    } else {
      lastStraw.run();
      // Most often within the moment that the news takes to reach the disk.
      Thread.sleep((long) Math.pow(LONGEST_WAIT_MILLIS, random.nextDouble()));
    }
    kill("kills when ready");
  }

  @Override
  public void strikeAtStart() throws InterruptedException {
    double share = random.nextDouble();
    life.launch();
    life.pause((long) (share * life.startUpNanos()));
    kill("kills in start-up");
  }

  private void awaitWriteAfter(Runnable lastStraw) throws IOException, InterruptedException {
    List<Path> folders = remains.folders();
    Path folder = folders.get((int) (random.nextDouble() * folders.size()));
    try (WatchService writes = FileSystems.getDefault().newWatchService()) {
      folder.register(writes, ENTRY_CREATE, ENTRY_MODIFY);
      lastStraw.run();
      writes.poll(LONGEST_WAIT_MILLIS, TimeUnit.MILLISECONDS);
      // Here, since closing the watch takes longer than a write.
      daemon.kill();
    }
  }

  private void kill(String kind) {
    assertThat(daemon.kill().status()).as("exit status").isEqualTo(KILLED);
    story.count(kind, "");
  }
}
