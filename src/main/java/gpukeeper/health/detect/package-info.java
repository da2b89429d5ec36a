/**
 * The rules, which turn evidence into ledger records. A rule is one row in the table of its
 * subject.
 */
package gpukeeper.health.detect;
