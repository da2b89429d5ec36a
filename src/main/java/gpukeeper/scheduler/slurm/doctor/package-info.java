/** Checks the controller, the GPU configuration, the fence and the hooks, and changes nothing. */
package gpukeeper.scheduler.slurm.doctor;
