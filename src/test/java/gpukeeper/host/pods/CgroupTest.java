package gpukeeper.host.pods;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.UUID;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class CgroupTest {
  private static final String UID = "0f3b6c1e-7a52-4d09-9c84-5e2d1b7a6f30";
  private static final String ID = "ab12".repeat(16);

  /** With {@code <uid>}, systemd's {@code <u_id>} and the container's {@code <id>}. */
  private static final List<String> LAYOUTS =
      List.of(
          "/kubepods/pod<uid>/<id>",
          "/kubepods/burstable/pod<uid>/<id>",
          "/kubepods/besteffort/pod<uid>/crio-<id>",
          "/kubepods.slice/kubepods-pod<u_id>.slice/cri-containerd-<id>.scope",
          "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<u_id>.slice/docker-<id>.scope",
          "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod<u_id>.slice/crio-<id>.scope/container",
          "/system.slice/containerd.service/kubepods-burstable-pod<u_id>.slice:cri-containerd:<id>",
          "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod<u_id>.slice/cri-containerd-<id>.scope",
          "/docker/" + ID + "/kubepods/pod<uid>/<id>",
          "/../../pod<uid>/<id>",
          "/../../../besteffort/pod<uid>/<id>",
          "/../../kubepods-burstable-pod<u_id>.slice/cri-containerd-<id>.scope");

  @Provide
  Arbitrary<Cgroup> cgroups() {
    Arbitrary<String> uuids =
        Combinators.combine(Arbitraries.longs(), Arbitraries.longs())
            .as((high, low) -> new UUID(high, low).toString());
    return Combinators.combine(Arbitraries.oneOf(uuids, hex(32)), hex(64)).as(Cgroup::new);
  }

  @Provide
  Arbitrary<String> layouts() {
    return Arbitraries.of(LAYOUTS);
  }

  private static Arbitrary<String> hex(int length) {
    return Arbitraries.strings().withChars("0123456789abcdef").ofLength(length);
  }

  private static String path(String layout, Cgroup cgroup) {
    return layout
        .replace("<uid>", cgroup.podUid())
        .replace("<u_id>", cgroup.podUid().replace('-', '_'))
        .replace("<id>", cgroup.containerId());
  }

  @Property(seed = "1")
  void readsEveryLayoutInBothVersions(
      @ForAll("layouts") String layout, @ForAll("cgroups") Cgroup cgroup) {
    String path = path(layout, cgroup);
    assertThat(Cgroup.parse("0::" + path + "\n")).contains(cgroup);
    assertThat(Cgroup.parse("12:rdma:/\n4:cpu,cpuacct:" + path + "\n0::/system.slice\n"))
        .contains(cgroup);
  }

  @Property(seed = "1")
  void cgroupsThatAContainerMakesChangeNothing(
      @ForAll("layouts") String layout,
      @ForAll("cgroups") Cgroup own,
      @ForAll("layouts") String innerLayout,
      @ForAll("cgroups") Cgroup other) {
    assertThat(Cgroup.parse("0::" + path(layout, own) + path(innerLayout, other))).contains(own);
  }

  @Property(seed = "1")
  void aDamagedPathGivesCleanNamesOrNone(
      @ForAll("layouts") String layout, @ForAll int place, @ForAll String damage) {
    String path = path(layout, new Cgroup(UID, ID));
    String text = new StringBuilder(path).insert(Math.floorMod(place, path.length()), damage) + "";
    assertThat(Cgroup.parse(text).stream())
        .allMatch(found -> found.podUid().matches("[0-9a-f-]{32,36}"))
        .allMatch(found -> found.containerId().matches("([0-9a-f]{64})?"));
  }

  @Test
  void prefersTheHierarchyThatNamesTheContainer() {
    String pod = "/kubepods/pod" + UID;
    assertThat(Cgroup.parse("2:misc:" + pod)).contains(new Cgroup(UID, ""));
    assertThat(Cgroup.parse("2:misc:" + pod + "\n1:memory:" + pod + "/" + ID))
        .contains(new Cgroup(UID, ID));
  }

  @Test
  void otherProcessesHaveNoPod() {
    assertThat(
            List.of(
                "",
                "0::/",
                "0::/system.slice/docker-" + ID + ".scope",
                "0::/machine.slice/libpod-" + ID + ".scope",
                "0::/system.slice/slurmstepd.scope/job_7/step_0",
                "0::/user.slice/tripod" + UID))
        .allMatch(text -> Cgroup.parse(text).isEmpty());
  }
}
