/** Keeps pods off a bad card: a taint on the node first, then a fence around that card alone. */
package gpukeeper.scheduler.kubernetes.fence;
