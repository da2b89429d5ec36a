/** Usage and energy for each job, under any scheduler. */
package gpukeeper.jobs;
