/** Limits what all nodes together may do, counted from the scheduler's own view of the cluster. */
package gpukeeper.enforce.brake;
