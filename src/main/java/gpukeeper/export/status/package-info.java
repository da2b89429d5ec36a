/** {@code status.json}, which the commands read. */
package gpukeeper.export.status;
