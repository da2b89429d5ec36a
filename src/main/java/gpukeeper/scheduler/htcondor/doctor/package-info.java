/**
 * Finds why a job has no usage. {@link StartdProbe} gathers the facts, and the checks read them.
 */
package gpukeeper.scheduler.htcondor.doctor;
