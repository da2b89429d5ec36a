/** What follows a fence: the node's condition, Events and evictions. */
package gpukeeper.scheduler.kubernetes.signal;
