package gpukeeper.host.pods;

import gpukeeper.host.SmallFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds a pod's names in those of the kubelet's log files. No log is opened. */
final class LogNames {
  private static final String NAME = "([a-z0-9.-]+)";

  /** POD_NAMESPACE_CONTAINER-ID.log. The kubelet cuts a long name off, and with it the id's end. */
  private static final Pattern CONTAINER_LOG =
      Pattern.compile(NAME + "_" + NAME + "_" + NAME + "-([0-9a-f]{12,64})\\.log");

  /** NAMESPACE_POD_UID, with a folder for each container in it. */
  private static final Pattern POD_FOLDER = Pattern.compile(NAME + "_" + NAME + "_([0-9a-f-]+)");

  /** Where a link in the containers' folder leads. */
  private static final Pattern LOG_FILE = Pattern.compile(POD_FOLDER + "/[^/]+/[^/]+$");

  private final Path containers;
  private final Path pods;

  LogNames(Path sysRoot) {
    containers = sysRoot.resolve("var/log/containers");
    pods = sysRoot.resolve("var/log/pods");
  }

  boolean exist() {
    return containers.toFile().isDirectory() || pods.toFile().isDirectory();
  }

  List<String> links() {
    return SmallFiles.names(containers);
  }

  /** Of the pods that have had this name, the newest first. Only root may list their folders. */
  List<String> uidsOf(String namespace, String name, List<String> links) {
    NavigableMap<FileTime, String> found = new TreeMap<>();
    String prefix = name + "_" + namespace + "_";
    for (String file : links) {
      if (file.startsWith(prefix)) {
        Path link = containers.resolve(file);
        try {
          Matcher target = LOG_FILE.matcher(Files.readSymbolicLink(link).toString());
          if (target.find()) {
            found.put(Files.getLastModifiedTime(link, LinkOption.NOFOLLOW_LINKS), target.group(3));
          }
        } catch (IOException gone) {
          // The kubelet has just deleted it.
        }
      }
    }
    return List.copyOf(found.descendingMap().values());
  }

  Pod of(Cgroup cgroup) {
    for (String file : links()) {
      Matcher log = CONTAINER_LOG.matcher(file);
      if (log.matches() && cgroup.containerId().startsWith(log.group(4))) {
        return new Pod(cgroup.podUid(), log.group(2), log.group(1), log.group(3));
      }
    }
    for (String file : SmallFiles.names(pods)) {
      Matcher folder = POD_FOLDER.matcher(file);
      if (folder.matches() && folder.group(3).equals(cgroup.podUid())) {
        List<String> inside = SmallFiles.names(pods.resolve(file));
        boolean onlyOne = inside.size() == 1 && inside.get(0).matches(NAME);
        return new Pod(
            cgroup.podUid(), folder.group(1), folder.group(2), onlyOne ? inside.get(0) : "");
      }
    }
    return new Pod(cgroup.podUid(), "", "", "");
  }
}
