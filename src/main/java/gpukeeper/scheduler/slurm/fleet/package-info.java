/** The brake's claims and its pause, as Slurm's controller keeps them. */
package gpukeeper.scheduler.slurm.fleet;
