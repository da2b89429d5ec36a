/** Readiness and the watchdog, by {@code sd_notify}. */
package gpukeeper.export.systemd;
