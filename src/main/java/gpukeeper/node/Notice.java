package gpukeeper.node;

/** What the daemon cannot see or do, though no GPU is the worse for it. */
public record Notice(String code, String text) {
  /** The state folder cannot be written. */
  public static final String STATE_FOLDER = "state-folder";

  /** It was taken from under the daemon, which cannot make it again. A restart loses no record. */
  public static final String STATE_FOLDER_GONE = "state-folder-gone";

  public static final String LEDGER_DAMAGED = "ledger-damaged";
  public static final String LEDGER_OF_OTHER_HOST = "ledger-other-host";

  /** The web configuration file asks for nothing, or is not in force. */
  public static final String WEB_CONFIG = "web-config";

  /** The remote-write receiver takes nothing. */
  public static final String PUSH = "push";

  public static final String PUSH_DROPPED = "push-dropped";

  public Notice {
    text = text.endsWith(".") ? text : text + ".";
  }
}
