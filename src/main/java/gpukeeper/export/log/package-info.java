/** The log's line for each change of state. */
package gpukeeper.export.log;
