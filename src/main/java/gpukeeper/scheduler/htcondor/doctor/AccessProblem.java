package gpukeeper.scheduler.htcondor.doctor;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * What keeps the condor user from a file.
 *
 * @param mode what {@code chmod} must add; null if the file is missing
 * @param certain false where a further group or an ACL might let the user in
 */
record AccessProblem(Path path, @Nullable String mode, boolean certain) {
  static final int READ = 4;
  static final int RUN = 1;

  /** The first on the way to the file, for the user and group that own {@code condorsOwn}. */
  static @Nullable AccessProblem to(Path file, int right, Path condorsOwn) {
    try {

      Path real = file.toRealPath();
      Path step = Path.of("/");
      for (Path name : real) {
        step = step.resolve(name);
        AccessProblem found = at(step, step.equals(real) ? right : RUN, condorsOwn);
        if (found != null) {
          return found;
        }
      }
      return null;
    } catch (AccessDeniedException closedToUsToo) {
      return new AccessProblem(file, "a+rX", false);
    } catch (IOException missing) {
      return new AccessProblem(file, null, true);
    }
  }

  private static @Nullable AccessProblem at(Path path, int right, Path condorsOwn)
      throws IOException {
    int mode = (Integer) Files.getAttribute(path, "unix:mode");
    boolean group = ((mode >> 3) & right) != 0;
    boolean allowed =
        same("unix:uid", path, condorsOwn)
            ? ((mode >> 6) & right) != 0
            : same("unix:gid", path, condorsOwn) ? group : (mode & right) != 0;
    return allowed ? null : new AccessProblem(path, right == READ ? "a+r" : "a+rx", !group);
  }

  private static boolean same(String id, Path one, Path other) throws IOException {
    return Files.getAttribute(one, id).equals(Files.getAttribute(other, id));
  }

  String chmod() {
    return "Run `chmod " + mode + " " + Advice.word(path) + "`.";
  }
}
