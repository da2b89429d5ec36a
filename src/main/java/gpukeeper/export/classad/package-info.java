/** {@code machine.ad}, the snapshot that HTCondor's startd cron prints. */
package gpukeeper.export.classad;
