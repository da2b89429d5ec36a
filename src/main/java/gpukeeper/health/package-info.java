/**
 * The cards and ledger records that the rules work on. Nothing here or below does I/O or reads a
 * clock.
 */
package gpukeeper.health;
