/** Reads jobs and their figures back from an access point's queue, history and epoch history. */
package gpukeeper.scheduler.htcondor.history;
