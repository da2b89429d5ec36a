package gpukeeper.cli;

/** A command could not do its job. The message names the cause and the remedy. */
final class Failure extends RuntimeException {
  static final int GENERAL = 1;
  static final int NO_DAEMON = 3;
  static final int USAGE = 64;
  static final int BUG = 70;

  final int status;

  Failure(int status, String message) {
    super(message);
    this.status = status;
  }

  Failure(String message) {
    this(GENERAL, message);
  }
}
