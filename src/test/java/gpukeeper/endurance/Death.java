package gpukeeper.endurance;

import java.io.IOException;

/** One way for the daemon to end without warning. Each method returns once it is dead. */
interface Death {
  /** Ends a daemon that is ready. {@code lastStraw} gives it something to write just before. */
  void strike(Runnable lastStraw) throws IOException, InterruptedException;

  /** Starts a daemon, and ends it on its way up. */
  void strikeAtStart() throws IOException, InterruptedException;
}
