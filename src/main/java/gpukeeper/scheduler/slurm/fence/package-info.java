/**
 * Carries the verdicts out in Slurm: placeholder jobs hold a fenced GPU, and a drain stands in
 * where they cannot. A pass takes a snapshot, plans without I/O, acts, and looks again.
 */
package gpukeeper.scheduler.slurm.fence;
