package gpukeeper.source.nvml;

import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DriverException;
import java.util.ArrayList;
import java.util.List;

/** One card's fans, to make it heard. They are only ever sped up, or put back as they were. */
public final class Fans {
  /** In a list of settings: the card itself decides. Any other number is a percentage. */
  public static final int AUTOMATIC = -1;

  private static final int MOST_FANS = 16;

  private final Query gpu;

  public Fans(NvmlSource source, String uuid) throws DriverException {
    Nvml nvml = source.nvml();
    gpu = new Query(nvml, Constants.DEVICE_UUID_V2_BUFFER_SIZE);
    if (!gpu.select(new NvmlSession(nvml, List::of).devices().size(), CrashingCards.NONE, uuid)) {
      throw new DriverException(
          "The card does not answer, so its fans cannot be driven. Pulse those of its neighbours,"
              + " or go by its serial number.");
    }
  }

  /** How each fan is set now. */
  public List<Integer> settings() throws DriverException {
    double count = gpu.u32(Call.FAN_COUNT);
    if (!(count >= 1 && count <= MOST_FANS)) {
      throw new DriverException(
          "The card has no fan that the driver can set. Go by its serial number.");
    }
    List<Integer> settings = new ArrayList<>();
    for (int fan = 0; fan < count; fan++) {
      if (gpu.u32(Call.FAN_POLICY, fan) != Constants.FAN_POLICY_MANUAL) {
        settings.add(AUTOMATIC);
        continue;
      }
      double target = gpu.u32(Call.FAN_TARGET, fan);
      if (!(target <= 100)) {
        throw new DriverException(
            "The card's fans are set by hand to a speed that cannot be read, so they could not be"
                + " put back. Go by its serial number.");
      }
      settings.add((int) target);
    }
    return settings;
  }

  /** Tries every fan, whatever the others answer. */
  public synchronized void set(List<Integer> settings) throws DriverException {
    ReturnCode failure = ReturnCode.SUCCESS;
    for (int fan = 0; fan < settings.size(); fan++) {
      int setting = settings.get(fan);
      ReturnCode code =
          gpu.call(
              setting == AUTOMATIC ? Call.SET_FAN_DEFAULT : Call.SET_FAN,
              gpu.device(),
              fan,
              setting);
      failure = code.ok() ? failure : code;
    }
    if (!failure.ok()) {
      throw new DriverException(
          "The driver refused to set the fans: "
              + failure
              + ". This takes root, and driver 520 or later.");
    }
  }
}
