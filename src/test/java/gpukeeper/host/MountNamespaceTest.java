package gpukeeper.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;

class MountNamespaceTest {
  private static final MountNamespace HOST =
      new MountNamespace(
          mount(1, "8:1", "/", "/")
              + mount(2, "0:25", "/", "/run")
              + mount(3, "8:2", "/@data", "/data"));

  private static String mount(int id, String device, String root, String point) {
    return "%d 1 %s %s %s rw shared:1 - ext4 disk rw\n"
        .formatted(id, device, escaped(root), escaped(point));
  }

  private static String escaped(String name) {
    return name.replace("\\", "\\134").replace(" ", "\\040").replace("\n", "\\012");
  }

  @Property(seed = "1")
  void aVolumeOfAnyNameLeadsToItsFolder(
      @ForAll @Chars({'a', ' ', '\\', '\n', '\r', '0', '4', '$'}) @StringLength(min = 1, max = 12)
          String name) {
    MountNamespace container =
        new MountNamespace(
            mount(7, "0:90", "/", "/") + mount(8, "8:2", "/@data/" + name, "/in/" + name));
    assertThat(container.pathsIn(HOST, Path.of("/in", name, "file")))
        .containsExactly(Path.of("/data", name, "file"));
    assertThat(container.pathsIn(HOST, Path.of("/in", name + "x"))).isEmpty();
    assertThat(container.hasVolume(name)).isTrue();
    assertThat(container.hasVolume("x" + name)).isFalse();
  }

  @Property(seed = "1")
  void otherTextChangesNoPath(@ForAll String text) {
    assertThat(new MountNamespace(text).pathsIn(HOST, Path.of("/a")))
        .containsExactly(Path.of("/a"));
  }

  @Test
  void aFolderThatAMountHidesIsOutOfReach() {
    MountNamespace container = new MountNamespace(mount(7, "8:1", "/", "/"));
    assertThat(container.pathsIn(HOST, Path.of("/etc/x"))).containsExactly(Path.of("/etc/x"));
    assertThat(container.pathsIn(HOST, Path.of("/run/x"))).isEmpty();
  }
}
