/** Tests, resets and reboots what has failed, within a budget that outlasts a reboot. */
package gpukeeper.enforce.heal;
