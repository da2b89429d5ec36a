package gpukeeper.host.pods;

import java.util.Comparator;
import java.util.Objects;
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
    // Only a line's first pod counts: a container can make cgroups below its own, and name them
    // after any pod.
    return text.lines()
        .map(POD::matcher)
        .filter(Matcher::find)
        .map(pod -> new Cgroup(pod.group(1).replace('_', '-'), Objects.toString(pod.group(2), "")))
        .min(Comparator.comparing(cgroup -> cgroup.containerId().isEmpty()));
  }
}
