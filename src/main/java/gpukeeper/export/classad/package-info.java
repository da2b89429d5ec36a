/** The node as the ClassAd snapshot that a startd's cron job prints. */
package gpukeeper.export.classad;
