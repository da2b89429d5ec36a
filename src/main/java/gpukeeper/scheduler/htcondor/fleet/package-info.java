/** The pool as the brake sees it, through its collectors alone. */
package gpukeeper.scheduler.htcondor.fleet;
