/** A simulated node, with jobs and staged faults. */
package gpukeeper.source.demo;
