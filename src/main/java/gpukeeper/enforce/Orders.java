package gpukeeper.enforce;

import java.util.Optional;
import java.util.function.Supplier;

/**
 * What healing and the brake add to the verdicts.
 *
 * @param drain whether the whole node must empty and take no job, for a reboot or a power cycle
 * @param advice where healing stands, for the operator; may be empty
 * @param evictionBarred asks for the node's turn, and so is only for a job that is about to be
 *     evicted; gives why it must wait
 */
public record Orders(boolean drain, String advice, Supplier<Optional<String>> evictionBarred) {
  public static final Orders NONE = new Orders(false, "", Optional::empty);
}
