/** Which cards the node has or should have, and where they sit. */
package gpukeeper.health.inventory;
