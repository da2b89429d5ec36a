/** The commands and their views, and nothing else. */
package gpukeeper.cli;
