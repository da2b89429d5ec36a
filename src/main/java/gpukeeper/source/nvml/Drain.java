package gpukeeper.source.nvml;

import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DrainControl;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.PciAddress;
import java.util.List;
import java.util.Optional;

/** NVML's drain state. A session keeps the cards that it began with, so each step has its own. */
public record Drain(NvmlSource source, CrashingCards skip) implements DrainControl {
  private static final int STATE_AT = 2 * Layout.Pci.SIZE;
  private static final int SCRATCH_SIZE = STATE_AT + Long.BYTES;

  private interface Step<T> {
    T in(Query query, int cards) throws DriverException;
  }

  @Override
  public Optional<Found> find(String uuid) throws DriverException {
    return inSession(
        (gpu, cards) ->
            Optional.ofNullable(gpu.select(cards, skip, uuid) ? gpu.ownAddress() : null)
                .map(
                    at ->
                        new Found(
                            at, gpu.u32(Call.PERSISTENCE) == 1, new ProcessReader().read(gpu))));
  }

  @Override
  public boolean isDrained(PciAddress address) throws DriverException {
    return inSession(
        (query, cards) -> {
          long pci = describe(query.scratch, address);
          ReturnCode code = query.call(Call.DRAIN_STATE, pci, pci + STATE_AT, 0);
          if (code != ReturnCode.INVALID_ARGUMENT && code != ReturnCode.NOT_FOUND) {
            require(Call.DRAIN_STATE, code);
          }
          return code.ok() && query.scratch.rawInt(STATE_AT) == 1;
        });
  }

  @Override
  public void setDrained(PciAddress address, boolean drained) throws DriverException {
    require(
        Call.SET_DRAIN_STATE,
        inSession(
            (query, cards) ->
                query.call(
                    Call.SET_DRAIN_STATE, describe(query.scratch, address), drained ? 1 : 0, 0)));
  }

  @Override
  public void setPersistent(String uuid, boolean persistent) throws DriverException {
    require(
        Call.SET_PERSISTENCE,
        inSession(
            (gpu, cards) ->
                gpu.select(cards, skip, uuid)
                    ? gpu.call(Call.SET_PERSISTENCE, gpu.device(), persistent ? 1 : 0, 0)
                    : ReturnCode.NOT_FOUND));
  }

  private <T> T inSession(Step<T> step) throws DriverException {
    Nvml nvml = source.nvml();
    NvmlSession session = new NvmlSession(nvml, List::of);
    try {
      return step.in(new Query(nvml, SCRATCH_SIZE), session.devices().size());
    } finally {
      session.close();
    }
  }

  /** A drained card has no handle, so these calls take an {@code nvmlPciInfo_t}. */
  private static long describe(Scratch scratch, PciAddress address) {
    long pci = scratch.blank(SCRATCH_SIZE);
    for (int at = 0; at < Layout.Pci.SIZE; at += Integer.BYTES) {
      scratch.putInt(at, 0);
    }
    scratch.putInt(Layout.Pci.DOMAIN, (int) address.domain());
    scratch.putInt(Layout.Pci.BUS, address.bus());
    scratch.putInt(Layout.Pci.DEVICE, address.device());
    scratch.putText(Layout.Pci.BUS_ID, address.nvmlSpelling());
    return pci;
  }

  private static void require(Call call, ReturnCode code) throws DriverException {
    String advice =
        switch (code) {
          case SUCCESS -> null;
          case NO_PERMISSION, OPERATING_SYSTEM -> "Run enforce as root.";
          case IN_USE ->
              "Stop what holds the card, such as nvidia-persistenced, DCGM or a display server.";
          case NOT_SUPPORTED, FUNCTION_NOT_FOUND ->
              "This card or driver cannot do it. Use the module option NVreg_ExcludedGpus.";
          default -> "Look for NVRM lines in the kernel log.";
        };
    if (advice != null) {
      throw new DriverException(call.symbol() + " gave " + code + ". " + advice);
    }
  }
}
