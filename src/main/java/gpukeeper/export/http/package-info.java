/** The read-only routes and the node's page. */
package gpukeeper.export.http;
