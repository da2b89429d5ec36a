/**
 * The ways out for a {@code NodeState}. An {@code Exporter} is handed it; the HTTP side asks for it
 * at each request.
 */
package gpukeeper.export;
