package gpukeeper.scheduler.slurm;

import java.util.List;

/**
 * A job that waits for nothing but a node.
 *
 * @param gpus how many it asks for on each node; 0 if it does not say
 */
public record WaitingJob(boolean exclusive, int gpus) {
  /** Rows of reason, resources per node, and the column that tells whether it shares a node. */
  static List<WaitingJob> parse(String rows, String sharing) {
    return rows.lines()
        .map(line -> line.split("\\|", -1))
        .filter(row -> row.length > 2)
        .filter(row -> row[0].matches("(None|Resources|Priority|ReqNodeNotAvail|Nodes required).*"))
        .map(row -> new WaitingJob(!row[2].matches(sharing), GresText.count(row[1], "gres/gpu")))
        .toList();
  }
}
