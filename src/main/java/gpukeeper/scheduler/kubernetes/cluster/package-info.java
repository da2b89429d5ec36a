/**
 * The way to the API server, and the names of what gpukeeper puts there. The client library is not
 * on the daemon's class path.
 */
package gpukeeper.scheduler.kubernetes.cluster;
