/** What survives a reboot: the ledger, the kernel log's cursor and the recordings of faults. */
package gpukeeper.ledger;
