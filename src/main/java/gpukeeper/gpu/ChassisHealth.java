package gpukeeper.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the BMC says of the power supplies and fans.
 *
 * @param faults one for each failed sensor, such as {@code PS2 Status: Failure detected}
 * @param problem why the BMC could not be read, with the remedy; null when it was read
 */
public record ChassisHealth(List<String> faults, @Nullable String problem) {
  public ChassisHealth {
    faults = List.copyOf(faults);
  }
}
