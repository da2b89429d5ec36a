/** Records what a driver says into a capture, and plays one back as a source. */
package gpukeeper.source.replay;
