/** Decides when a lost GPU earns a reboot or a power cycle, within a budget that outlasts both. */
package gpukeeper.enforce.heal;
