package gpukeeper.source.nvml;

import com.sun.jna.Function;
import com.sun.jna.Native;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.DriverStatus.Cause;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The loaded library. Each symbol is looked up alone, and a missing one is "not supported". */
class Nvml {
  final LibraryFile file;
  final CallTallies tallies;
  private final Map<Call, Symbol> symbols = new EnumMap<>(Call.class);

  Nvml(LibraryFile file, CallTallies tallies) {
    this.file = file;
    this.tallies = tallies;
    ProcessExit.libraryWasLoaded();
    for (Call call : Call.values()) {
      try {
        Function function = file.library().getFunction(call.symbol());
        Class<?> holder = DirectCalls.HOLDERS.get(call);
        if (holder != null) {
          Native.register(holder, file.library());
        }
        symbols.put(call, new Symbol(function, call.parameters(), holder != null));
      } catch (UnsatisfiedLinkError olderDriver) {
        // Its callers are told FUNCTION_NOT_FOUND.
      }
    }
  }

  boolean has(Call call) {
    return symbols.containsKey(call);
  }

  /** Takes hold of the driver. A {@link Call#SHUTDOWN} lets go of it. */
  void initialize() throws DriverException {
    for (Call call : Call.REQUIRED) {
      if (!has(call)) {
        throw new DriverException(
            file.ifUseless(),
            file.path()
                + " has no "
                + call.symbol()
                + ", so it is not the NVML library of driver 470 or later. Correct"
                + " --nvml-library.");
      }
    }
    ReturnCode code = call(Call.INIT);
    if (!code.ok()) {
      throw refusal(Call.INIT, code);
    }
  }

  static DriverException refusal(Call call, ReturnCode code) {
    String advice =
        switch (code) {
          case DRIVER_NOT_LOADED ->
              "The NVIDIA driver is not loaded. Load it with `modprobe nvidia`, or install it. If"
                  + " it is loaded, /dev/nvidiactl is missing, which gpukeeper-devices.service"
                  + " makes.";
          case LIB_RM_VERSION_MISMATCH ->
              "Driver and library version mismatch: new jobs cannot use the GPUs. Reboot, or reload"
                  + " the driver.";
          case NO_PERMISSION, OPERATING_SYSTEM ->
              "No permission to use the NVIDIA driver. Let this process open /dev/nvidiactl and"
                  + " /dev/nvidia*.";
          default -> "The NVIDIA driver does not work. Look for NVRM lines in the kernel log.";
        };
    Cause kind =
        code == ReturnCode.LIB_RM_VERSION_MISMATCH
            ? Cause.MISMATCH
            : code.refused() ? Cause.NO_ACCESS : Cause.UNAVAILABLE;
    return new DriverException(kind, advice + " " + call.symbol() + " gave " + code + ".");
  }

  ReturnCode call(Call call) {
    return call(call, 0);
  }

  ReturnCode call(Call call, long first) {
    return call(call, first, 0, 0, 0, 0);
  }

  /** Arguments past the function's last are ignored. A fixed five spare the fast tier an array. */
  ReturnCode call(Call call, long first, long second, long third, long fourth, long fifth) {
    Symbol symbol = symbols.get(call);
    if (symbol == null) {
      return ReturnCode.FUNCTION_NOT_FOUND;
    }
    long start = System.nanoTime();
    ReturnCode code =
        ReturnCode.of(
            symbol.direct()
                ? DirectCalls.invoke(call, first, second, third)
                : symbol.invoke(first, second, third, fourth, fifth));
    // Waiting for an event is not time taken from jobs, and its timeout is no error.
    if (call != Call.EVENTS_WAIT) {
      tallies.count(call, System.nanoTime() - start);
      tallies.result(call, code);
    }
    return code;
  }

  /** Nothing may call into the library from now on. */
  void unload() {
    DirectCalls.HOLDERS.forEach(
        (call, holder) -> {
          if (has(call)) {
            Native.unregister(holder);
          }
        });
    file.library().close();
  }

  private record Symbol(Function function, List<String> parameters, boolean direct) {
    int invoke(long... values) {
      Object[] arguments = new Object[parameters.size()];
      for (int i = 0; i < arguments.length; i++) {
        if (Call.isWide(parameters.get(i))) {
          arguments[i] = values[i];
        } else {
          arguments[i] = (int) values[i];
        }
      }
      return function.invokeInt(arguments);
    }
  }
}
