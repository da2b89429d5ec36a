/** TLS and passwords, by Prometheus's web configuration file. */
package gpukeeper.export.http.secure;
