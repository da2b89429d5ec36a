package gpukeeper.host.pods;

import java.util.Comparator;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a process's cgroup says about its pod.
 *
 * @param containerId empty if the path names none
 */
record Cgroup(String podUid, String containerId) {
  /**
   * {@code podUID} under cgroupfs and {@code kubepods-CLASS-podUID.slice} under systemd, which has
   * underscores for the dashes. A static pod's UID is a bare hash. What lies above the pod does not
   * count, because a cgroup namespace shows only {@code ..} for it.
   */
  private static final Pattern POD =
      Pattern.compile(
          "(?:/|kubepods-(?:burstable-|besteffort-)?)pod"
              + "([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})"
              + "(?:\\.slice)?(?=[/:]|$)"
              + "(?:[/:](?:[a-z-]{1,40}[-:])?([0-9a-f]{64})(?:\\.scope)?(?=/|$))?");

  /** Reads the text of {@code /proc/PID/cgroup}, which has a line for each hierarchy. */
  static Optional<Cgroup> parse(String text) {
    return text.lines()
        .flatMap(line -> outermostPod(line).stream())
        .min(Comparator.comparing(cgroup -> cgroup.containerId().isEmpty()));
  }

  /** A container can make cgroups below its own, and name them after any pod. */
  private static Optional<Cgroup> outermostPod(String line) {
    Matcher pod = POD.matcher(line);
    return pod.find()
        ? Optional.of(
            new Cgroup(pod.group(1).replace('_', '-'), pod.group(2) == null ? "" : pod.group(2)))
        : Optional.empty();
  }
}
