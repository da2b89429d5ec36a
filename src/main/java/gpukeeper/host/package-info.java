/**
 * What the machine says besides the driver: the kernel log, IPMI, PCI, InfiniBand, {@code /proc}
 * and the site's checks.
 */
package gpukeeper.host;
