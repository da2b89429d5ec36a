/** What a vendor asks for in a return, without anybody's name. */
package gpukeeper.maintenance.bundle;
