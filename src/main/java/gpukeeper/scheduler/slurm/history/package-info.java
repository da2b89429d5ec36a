/** Reads jobs and their figures back from Slurm's database, through {@code sacct}. */
package gpukeeper.scheduler.slurm.history;
