package gpukeeper.system.rig;

/** Installs the Debian packages of programs that a test needs on this machine itself. */
public final class HostPackages {
  private HostPackages() {}

  /** Each argument is {@code PROGRAM=PACKAGE}. */
  public static void install(String... programs) {
    Host.cached("host-packages.sh", programs);
  }
}
