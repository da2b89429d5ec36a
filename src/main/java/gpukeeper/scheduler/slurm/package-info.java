/**
 * Slurm's side of gpukeeper. This package reads Slurm: its configuration files, its programs'
 * answers, and which card each of its GPU indices is.
 */
package gpukeeper.scheduler.slurm;
