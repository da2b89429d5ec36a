/** What {@code enforce --watch} follows in the cluster, and what {@code --clean-up} removes. */
package gpukeeper.scheduler.kubernetes.watch;
