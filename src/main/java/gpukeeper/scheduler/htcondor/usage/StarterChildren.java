package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Knobs;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Tells a starter's job from its other children. The starter gives a session of its own to the job,
 * to each hook and to some Docker commands, unless the site has turned that off.
 */
final class StarterChildren {
  enum Role {
    JOB,
    /** {@code docker start -a}, which lasts while the job's container does. */
    DOCKER_START,
    /** Or a job that poses as one. */
    HOOK,
    /** The same without a session of its own, as a PostCmd always is. */
    SESSIONLESS_HOOK,
    HELPER
  }

  private final ProcessTable table;
  private final Entry starter;
  private final Set<Long> ownUsers;
  private final Pattern containerName;
  private final Set<String> hooks = new HashSet<>();
  private final Set<String> dockerCommands = new HashSet<>();

  /** {@code ownUsers} are those that the starter is when it is not the job's user. */
  StarterChildren(ProcessTable table, Entry starter, long innerPid, Set<Long> ownUsers) {
    this.table = table;
    this.starter = starter;
    this.ownUsers = ownUsers;
    this.containerName = Pattern.compile("HTCJob\\d+_\\d+_\\S*_PID" + innerPid);
  }

  Role roleOf(Entry child, Knobs knobs) {
    List<String> words = table.arguments(child.pid());
    boolean own = ownUsers.contains(table.user(child.pid()).orElse(Long.MIN_VALUE));
    boolean namesContainer = words.stream().anyMatch(containerName.asMatchPredicate());
    if (own && namesContainer && words.indexOf("start") == words.size() - 3) {
      return Role.DOCKER_START;
    }
    // A hook or a wrapper may go on as another program, and has no words in between.
    if (own && (namesContainer || runsDocker(words, knobs))) {
      dockerCommands.add(child.key());
    }
    if (words.stream().limit(3).anyMatch(knobs.hooks()::contains)) {
      hooks.add(child.key());
    }
    boolean leader = child.session() == child.pid();
    if (hooks.contains(child.key())) {
      return leader ? Role.HOOK : Role.SESSIONLESS_HOOK;
    }
    if (dockerCommands.contains(child.key())
        || (knobs.processGroups() ? !leader : (own && isFork(child)) || isAwaited(child))) {
      return Role.HELPER;
    }
    return words.isEmpty() ? Role.HOOK : Role.JOB;
  }

  /** After sudo or an interpreter, it is the second word. */
  private static boolean runsDocker(List<String> words, Knobs knobs) {
    return words.stream()
        .limit(2)
        .map(word -> word.substring(word.lastIndexOf('/') + 1))
        .anyMatch(
            name -> name.equals("docker") || (!name.isEmpty() && name.equals(knobs.docker())));
  }

  /** Such a one transfers files. */
  private boolean isFork(Entry child) {
    return child.name().equals(starter.name());
  }

  /**
   * Such as a plugin or {@code apptainer test}. HTCondor's daemons take signals only while they are
   * idle, so a child that outlives a moment of that is none that the starter waits for.
   */
  private boolean isAwaited(Entry child) {
    return table.blocksSignals(starter.pid()) || !table.isAlive(child);
  }
}
