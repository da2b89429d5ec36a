/** Accounts for the jobs that Slurm's prolog and epilog record, and answers with their figures. */
package gpukeeper.scheduler.slurm.jobs;
