/**
 * Wiring and life cycle: the lists of schedulers and exporters, and what keeps one's failure from
 * the rest.
 */
package gpukeeper.daemon;
