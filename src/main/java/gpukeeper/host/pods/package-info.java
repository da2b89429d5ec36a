/**
 * Which pods hold each GPU, from the kubelet's pod-resources API, and which have a process on it,
 * from their cgroups and the names of the kubelet's logs.
 */
package gpukeeper.host.pods;
