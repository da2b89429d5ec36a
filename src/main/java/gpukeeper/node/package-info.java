/** The loop that joins sampling, the host and the ledger into one immutable {@code NodeState}. */
package gpukeeper.node;
