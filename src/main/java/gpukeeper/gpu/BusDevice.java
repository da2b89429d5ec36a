package gpukeeper.gpu;

import org.jspecify.annotations.Nullable;

/**
 * An NVIDIA GPU as the PCI bus lists it, whether or not NVML does.
 *
 * @param driver the kernel driver that is bound to it, such as {@code nvidia} or {@code vfio-pci}
 */
public record BusDevice(PciAddress address, @Nullable String driver) {}
