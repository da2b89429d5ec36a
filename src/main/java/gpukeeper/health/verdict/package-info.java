/** What follows from the ledger's records: each card's health and fences, and the next step. */
package gpukeeper.health.verdict;
