/**
 * Which pods have a process on each GPU, from their cgroups and the names of the kubelet's logs.
 */
package gpukeeper.host.pods;
