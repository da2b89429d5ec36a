package gpukeeper.enforce.driver;

/** The daemon's hold on the driver, which it must give up to see the cards anew. */
public interface DaemonHold {
  /** Whether an operator has detached it, as for a reset. Nothing may then enter the driver. */
  boolean detachedByOperator();

  /** Whether a running daemon is sure that the driver does not list this card. */
  boolean missesCard(String id);

  /** Returns once the daemon has let go, and fails if it cannot. */
  void detach();

  /** Ends a {@link #detach}, also that of a pass that was killed. */
  void attach();
}
