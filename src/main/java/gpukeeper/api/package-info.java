/** What the daemon and the commands agree on: the JSON records, and the run folder's files. */
package gpukeeper.api;
