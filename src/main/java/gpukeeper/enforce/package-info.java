/**
 * Decides once what must be kept from work, and runs the pass in which a scheduler carries that
 * out. It runs as root, apart from the daemon.
 */
package gpukeeper.enforce;
