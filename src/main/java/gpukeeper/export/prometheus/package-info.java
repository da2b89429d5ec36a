/**
 * The series of {@code /metrics}. Collectors turn the node's state into snapshots at each scrape,
 * and Micrometer's Prometheus registry writes them.
 */
package gpukeeper.export.prometheus;
