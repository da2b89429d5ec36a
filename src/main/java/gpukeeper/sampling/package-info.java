/** The lanes that enter the driver, and each card's latest readings, peaks and totals. */
package gpukeeper.sampling;
