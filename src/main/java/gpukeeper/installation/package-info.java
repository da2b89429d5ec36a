/**
 * This installation as a command meets it: its folders, its source of readings, its ledger, and a
 * scan when no daemon runs.
 */
package gpukeeper.installation;
