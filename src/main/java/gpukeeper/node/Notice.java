package gpukeeper.node;

/** What the daemon cannot see or do, though no GPU is the worse for it. */
public record Notice(String code, String text) {
  public Notice {
    text = text.endsWith(".") ? text : text + ".";
  }
}
