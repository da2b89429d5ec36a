/** Work on one card while its neighbours run: the test, the reset, and evidence for the vendor. */
package gpukeeper.maintenance;
