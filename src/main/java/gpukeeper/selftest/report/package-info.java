/** The hardware report. It enters the driver only in child processes. */
package gpukeeper.selftest.report;
