/** {@code enforce --watch}: what systemd's path, timer and heal units do, for a pod. */
package gpukeeper.enforce.watch;
