/**
 * HTCondor's set-up text, and what its parts share: the reader of ads, the startd's client, and the
 * map from its GPU ids to ours.
 */
package gpukeeper.scheduler.htcondor;
