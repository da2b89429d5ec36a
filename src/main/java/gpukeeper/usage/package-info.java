/** What jobs held, used and wasted, from the records of any scheduler's own database. */
package gpukeeper.usage;
