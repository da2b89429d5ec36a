/** CUDA's driver API through JNA, and the kernels of {@code src/main/cuda}. */
package gpukeeper.selftest.cuda;
