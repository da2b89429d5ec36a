/** The hardware report's child processes, and what they tell their parent. */
package gpukeeper.selftest.report.child;
