/**
 * The vocabulary: the table of readings, a card's identity and names, and the interface of a source
 * of readings.
 */
package gpukeeper.gpu;
