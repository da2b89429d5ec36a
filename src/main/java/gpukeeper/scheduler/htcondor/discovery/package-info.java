/** Lists each GPU several times in HTCondor's inventory, so that jobs can share it. */
package gpukeeper.scheduler.htcondor.discovery;
