package gpukeeper.scheduler.slurm.history;

import gpukeeper.usage.Figures;
import java.util.List;
import java.util.Set;

/** One of Slurm's records of a job. A requeue or a resize begins a new one. */
record SacctRow(List<String> cells) {
  private static final Set<String> MAY_GO_ON =
      Set.of("REQUEUED", "NODE_FAIL", "PREEMPTED", "RESIZING");

  /** By the names that sacct takes. A Slurm that is too old for the last leaves it out. */
  enum Field {
    JobIDRaw,
    JobID,
    UID,
    User,
    Account,
    Partition,
    State,
    Submit,
    Start,
    End,
    NodeList,
    AllocTRES,
    JobName,
    AdminComment,
    SystemComment,
    Restarts
  }

  @SuppressWarnings("EnumOrdinal") // It is the column.
  String text(Field field) {
    return field.ordinal() < cells.size() ? cells.get(field.ordinal()) : "";
  }

  /** 0 for None and Unknown. */
  long number(Field field) {
    Double value = Figures.number(text(field));
    return value == null ? 0 : value.longValue();
  }

  boolean hasStarted() {
    return number(Field.Start) > 0;
  }

  /** Whether it ended in a way after which the job may have another record. */
  boolean mayGoOn() {
    return MAY_GO_ON.contains(text(Field.State));
  }

  boolean isResized() {
    return text(Field.State).equals("RESIZING");
  }

  /** Any user can give a job that name, but not root's uid. */
  boolean isPlaceholder() {
    return text(Field.UID).equals("0") && text(Field.JobName).startsWith("gpukeeper-hold-");
  }

  /** Whether it is a later record of the same job, and not another job with a reused id. */
  boolean follows(SacctRow earlier) {
    return number(Field.Restarts) > 0
        || (earlier.mayGoOn()
            && text(Field.UID).equals(earlier.text(Field.UID))
            && number(Field.Submit) - earlier.number(Field.End) < 3600);
  }

  /** On all nodes together. A site may track GPUs as such, by type, or both. */
  double gpus() {
    double typed = 0;
    for (String resource : text(Field.AllocTRES).split(",", -1)) {
      if (resource.startsWith("gres/gpu=")) {
        return count(resource);
      } else if (resource.startsWith("gres/gpu:")) {
        typed += count(resource);
      }
    }
    return typed;
  }

  private static double count(String resource) {
    Double count = Figures.number(resource.substring(resource.lastIndexOf('=') + 1));
    return count == null ? 0 : count;
  }

  boolean hasPartOfGpu() {
    return text(Field.AllocTRES).contains("gres/shard")
        || text(Field.AllocTRES).contains("gres/mps");
  }

  /** Only administrators can write these two. The user's own Comment is never read. */
  String comments() {
    return text(Field.AdminComment) + " " + text(Field.SystemComment);
  }
}
