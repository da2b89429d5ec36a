package gpukeeper.host.pods;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import gpukeeper.host.SmallFiles;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalLong;

/** Which pod a process is in, from {@code /proc}. */
record ProcessCgroups(Path proc) {
  private static final int CGROUP_BYTES = 16 * 1024;

  Optional<Cgroup> of(long pid) {
    byte[] text = SmallFiles.bytes(proc.resolve(pid + "/cgroup"), CGROUP_BYTES);
    return Cgroup.parse(new String(text, ISO_8859_1));
  }

  boolean isIn(long pid, String podUid) {
    return of(pid).filter(cgroup -> cgroup.podUid().equals(podUid)).isPresent();
  }

  /** It may read every process of the node. */
  OptionalLong anyOf(String podUid) {
    return podUid.isEmpty()
        ? OptionalLong.empty()
        : SmallFiles.names(proc).stream()
            .filter(name -> name.matches("\\d{1,9}"))
            .mapToLong(Long::parseLong)
            .filter(pid -> isIn(pid, podUid))
            .findFirst();
  }
}
