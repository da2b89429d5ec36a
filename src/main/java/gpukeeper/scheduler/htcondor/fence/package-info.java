/** Carries out the verdicts through one configuration file, and reads the effect back. */
package gpukeeper.scheduler.htcondor.fence;
