/** Readings from NVIDIA's library, through JNA. Any call may block for good. */
package gpukeeper.source.nvml;
