/** CUDA's driver API through JNA, and one kernel that loads a card. */
package gpukeeper.selftest.cuda;
