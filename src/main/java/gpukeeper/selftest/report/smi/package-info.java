/** Compares every reading with {@code nvidia-smi}. */
package gpukeeper.selftest.report.smi;
