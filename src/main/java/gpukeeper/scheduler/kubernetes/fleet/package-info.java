/** The brake under Kubernetes. */
package gpukeeper.scheduler.kubernetes.fleet;
