package gpukeeper.host.pods;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

/** A process's cgroup lines. */
public final class CgroupFuzz {

  private CgroupFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    Cgroup.parse(new String(input, ISO_8859_1))
        .ifPresent(
            cgroup -> {
              assertThat(cgroup.podUid()).matches("[0-9a-f-]{32,36}");
              assertThat(cgroup.containerId()).matches("([0-9a-f]{64})?");
              String path = "0::/kubepods/pod" + cgroup.podUid() + "/" + cgroup.containerId();
              assertThat(Cgroup.parse(path)).contains(cgroup);
            });
  }
}
