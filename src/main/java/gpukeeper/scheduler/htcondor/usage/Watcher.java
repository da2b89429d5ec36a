package gpukeeper.scheduler.htcondor.usage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The running {@code gpukeeper-job-watch} of a startd, and what its arguments say.
 *
 * @param user who runs it, and so must own the slots file
 */
public record Watcher(Entry process, long user, Path runFolder, Path slotsFile) {
  private static final String SCRIPT = "gpukeeper-job-watch";

  /** The kernel keeps only this much of a name. */
  private static final String TASK_NAME = SCRIPT.substring(0, 15);

  /** Any job can name a process as it likes, but cannot give it a parent of another user's. */
  public static List<Watcher> find(ProcessTable table, Set<Long> startdUsers) {
    return table.search(process -> process.name().equals(TASK_NAME)).stream()
        .filter(
            process ->
                table
                        .read(process.parent())
                        .filter(parent -> parent.name().equals("condor_startd"))
                        .isPresent()
                    && startdUsers.contains(table.user(process.parent()).orElse(Long.MIN_VALUE)))
        .flatMap(process -> of(process, table).stream())
        .toList();
  }

  private static Optional<Watcher> of(Entry process, ProcessTable table) {
    List<String> words = table.arguments(process.pid());
    return words.size() > 3 && words.get(1).endsWith(SCRIPT)
        ? Optional.of(
            new Watcher(
                process,
                table.user(process.pid()).orElse(-1),
                Path.of(words.get(2)),
                Path.of(words.get(3))))
        : Optional.empty();
  }

  public boolean reportsTo(Path folder) {
    try {
      return Files.isSameFile(runFolder, folder.toAbsolutePath());
    } catch (IOException notThere) {
      return false;
    }
  }

  public SlotsFile read() throws IOException {
    int owner = (Integer) Files.getAttribute(slotsFile, "unix:uid", NOFOLLOW_LINKS);
    if (Integer.toUnsignedLong(owner) != user) {
      throw new FileSystemException(slotsFile.toString(), null, "it is not HTCondor's own file");
    }
    return SlotsFile.parse(new String(SafeFiles.read(slotsFile), UTF_8));
  }
}
