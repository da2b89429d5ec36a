package gpukeeper.gpu;

import org.jspecify.annotations.Nullable;

/**
 * One NVLink of a card.
 *
 * @param peer the GPU at its far end; null if that is a switch, a CPU or not known
 */
public record NvLink(int number, boolean up, @Nullable PciAddress peer, boolean toSwitch) {}
