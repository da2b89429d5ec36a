/** Settings, from flags, variables and the YAML file. A scheduler's own are in its package. */
package gpukeeper.config;
