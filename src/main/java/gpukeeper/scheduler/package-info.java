/**
 * What a scheduler must bring. Each has one package below, and one entry in {@code
 * daemon.Schedulers}.
 */
package gpukeeper.scheduler;
