package gpukeeper.enforce;

import gpukeeper.installation.Installation;

/** Tells the site's own command when the verdicts have changed. */
public final class OnChange {
  private OnChange() {}

  /** Follows every pass, also one that failed, outside its lock. It throws nothing. */
  public static void tell(Installation installation, Actions actions) {}
}
