/** Kubernetes's links in {@code doctor}. */
package gpukeeper.scheduler.kubernetes.doctor;
