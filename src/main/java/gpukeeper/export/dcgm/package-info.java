/**
 * The same readings under dcgm-exporter's names, labels and units, as one more collector. {@code
 * fields.txt} has a row for each field.
 */
package gpukeeper.export.dcgm;
