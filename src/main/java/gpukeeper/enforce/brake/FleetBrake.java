package gpukeeper.enforce.brake;

import gpukeeper.enforce.Actions;
import gpukeeper.installation.Installation;

/** The brake of a node that is in a cluster. */
public final class FleetBrake {
  private FleetBrake() {}

  public static Brake of(Installation installation, Fleet fleet, Actions actions) {
    return Brake.NONE;
  }
}
