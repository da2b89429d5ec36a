package gpukeeper.maintenance;

/** The card was not free, or did not stay so. It says nothing about the card's health. */
public final class Busy extends RuntimeException {
  public Busy(String message) {
    super(message);
  }
}
