package gpukeeper.system.rig;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The ways in which gpukeeper leaves a sandbox. */
public enum Removal {
  TARBALL(Sandbox.TREE + "/libexec/gpukeeper-uninstall"),
  /** The built tree, packed with the real package's scripts for a removal. */
  DEB("dpkg --purge gpukeeper");

  private static final Pattern PROGRAM =
      Pattern.compile("(?i)libexec\\)?/(gpukeeper-[a-z-]++)(?!\\.conf)");

  private final String command;

  Removal(String command) {
    this.command = command;
  }

  /** Puts a copy that can be removed in the place of the shared tree. */
  public void install(Sandbox node) {
    sh(node, "mkdir -p /root/p/opt; cp -a /opt/gpukeeper /root/p/opt; umount -l /opt/gpukeeper");
    if (this == TARBALL) {
      sh(node, "cp -a /root/p/opt/gpukeeper /opt");
      return;
    }
    for (String script : List.of("prerm", "postrm")) {
      String text = Host.read(Path.of("src/dist/deb", script));
      node.writeProgram("/root/p/DEBIAN/" + script, text.replace("@UNITS@", "gpukeeper.service"));
    }
    node.write(
        "/root/p/DEBIAN/control",
        "Package: gpukeeper\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n");
    sh(node, "dpkg-deb -Znone --build /root/p /root/p.deb; dpkg --install /root/p.deb");
  }

  /** Returns what it printed. Every program that {@code configuration} names must be left. */
  public String remove(Sandbox node, String configuration) {
    String said = sh(node, command + " 2>&1");
    assertThat(sh(node, "ls -A /opt/gpukeeper")).isEqualTo("bin\nlibexec");
    assertThat(PROGRAM.matcher(configuration).results().map(name -> name.group(1)))
        .isNotEmpty()
        .isSubsetOf(sh(node, "ls /opt/gpukeeper/libexec").lines().toList());
    return said;
  }

  private static String sh(Sandbox node, String script) {
    return node.run("bash", "-ec", "PATH=$PATH:/sbin; " + script).text();
  }
}
