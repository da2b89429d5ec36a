/** Pods as jobs. */
package gpukeeper.scheduler.kubernetes;
