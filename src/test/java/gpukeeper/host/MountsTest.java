package gpukeeper.host;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.NotEmpty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MountsTest {
  private static final String MOUNTINFO =
      """
      1 1 0:2 / / rw - rootfs rootfs rw
      22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
      23 22 0:21 / /run rw,nosuid shared:5 master:2 - tmpfs tmpfs rw,size=1024k
      24 23 8:2 / /run/disk rw - xfs /dev/sda2 rw
      25 22 0:30 / /live rw - overlay overlay rw,lowerdir=/image,upperdir=/run/rw,workdir=/run/w
      26 22 0:31 / /box rw - overlay overlay rw,lowerdir=/image,upperdir=/var/diff,workdir=/var/w
      27 22 252:0 / /fast rw - ext4 /dev/zram0 rw
      28 22 0:32 / /nfs rw - nfs4 server:/nodes rw
      """;

  @ParameterizedTest
  @CsvSource({
    "/var/lib/gpukeeper,",
    "/run, tmpfs",
    "/run/gpukeeper, tmpfs",
    "/runway,",
    "/run/disk/state,",
    "/live/var, an overlay on tmpfs",
    "/box/var,",
    "/fast/state, a RAM disk",
    "/nfs/node1,"
  })
  void onlyWhatARebootEmptiesIsMemory(String path, String memory) {
    assertThat(new Mounts(MOUNTINFO).memoryAt(path).orElse(null)).isEqualTo(memory);
  }

  @Property(seed = "1", tries = 200)
  void anyMountPointIsFoundAmongAnyOtherText(
      @ForAll @NotEmpty @CharRange(from = '-', to = 'z') @Chars({' ', '\n', '$'}) String name,
      @ForAll String junk) {
    String escaped = name.replace("\\", "\\134").replace(" ", "\\040").replace("\n", "\\012");
    String line = "\n9 1 0:9 / /m" + escaped + " rw - tmpfs  rw\n";
    assertThat(new Mounts(junk + line).memoryAt("/m" + name + "/state")).contains("tmpfs");
  }
}
