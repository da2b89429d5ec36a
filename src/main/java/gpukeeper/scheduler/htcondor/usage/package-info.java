/**
 * Gets each job's figures into its history. The startd's scripts name the jobs in a {@link
 * SlotsFile}, {@link CondorJobs} times them, and the scripts read the figures from {@link
 * UsageFiles}. Each side writes only in its own folder, and neither needs the other to be up.
 */
package gpukeeper.scheduler.htcondor.usage;
