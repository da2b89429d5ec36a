package gpukeeper.scheduler.slurm.fence;

import gpukeeper.api.RunFolder;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The empty files, {@code JOB.MARK}, by which the guard and a pass tell each other of a job. */
final class JobMarks {
  /** Our epilog removes all but the last. Slurm skips it when an epilog before it fails. */
  enum Mark {
    /** Our prolog has run for it. */
    BEGUN,
    /** It has not, and the job was here behind our drain. */
    SEEN,
    /** It is being turned back. */
    BACK,
    /** It was turned back while the controller did not answer. */
    STRANDED
  }

  private final Path folder;

  JobMarks(RunFolder runFolder) {
    folder = runFolder.path().resolve("slurm");
  }

  Set<Long> read(Mark... marks) {
    String[] names = folder.toFile().list();
    List<String> endings = Stream.of(marks).map(Text::word).toList();
    return Stream.of(names == null ? new String[0] : names)
        .map(name -> name.split("\\.", -1))
        .filter(parts -> parts.length == 2 && endings.contains(parts[1]))
        .filter(parts -> parts[0].matches("\\d{1,18}"))
        .map(parts -> Long.valueOf(parts[0]))
        .collect(Collectors.toSet());
  }

  void add(long job, Mark mark) {
    try {
      if (Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)) {
        SafeFiles.create(file(job, mark), SafeFiles.PUBLIC).close();
      }
    } catch (IOException thereOrFull) {
      // The next look tries again.
    }
  }

  void remove(Collection<Long> jobs, Mark... marks) {
    jobs.forEach(job -> Stream.of(marks).forEach(mark -> file(job, mark).toFile().delete()));
  }

  private Path file(long job, Mark mark) {
    return folder.resolve(job + "." + Text.word(mark));
  }
}
