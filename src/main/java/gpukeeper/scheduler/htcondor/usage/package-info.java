/**
 * Finds HTCondor's jobs, and gets their figures into the job's history. The daemon and the scripts
 * in {@code libexec} talk through three files, and each writes only in a folder of its own.
 *
 * <ol>
 *   <li>The cron job {@code GPUKEEPER_JOBS} ({@code gpukeeper-job-watch}, run as condor) sees a new
 *       sandbox, has {@code gpukeeper-job-names} ask the startd whose it is, and so keeps {@code
 *       $(LOCK)/gpukeeper.slots}: {@link SlotsFile}. A failed question leaves an error there.
 *   <li>The daemon finds that cron job among the processes ({@link Watcher}), whose arguments name
 *       the run folder and the slots file. It times each starter's job by its process ({@link
 *       Starter}), and tells the accountant ({@link CondorJobs}).
 *   <li>It writes each job's figures to {@code RUN_DIR/htcondor-jobs} while there are jobs, and
 *       each GPU's running totals to {@code RUN_DIR/htcondor-gpus}: {@link UsageFiles}.
 *   <li>The base route: {@code GPUKEEPER_JOBS} prints one tagged ad for each job. It must have no
 *       {@code METRICS} and no {@code PREFIX}. The startd copies the slot's ad to the job's {@code
 *       .update.ad} at each collector update, and the starter passes on the attributes that some
 *       cron job's {@code METRICS} names. That one is {@code GPUKEEPER_GPUS} ({@code
 *       gpukeeper-gpu-totals}), which also reports the GPUs of unclaimed slots. A job without an ad
 *       of its own gets {@code GPUsCoverageUsage = 0.0} and no figures.
 *   <li>The direct route, named by {@code GPUKEEPER_UPDATE_AD} ({@code off}, {@code hook} or {@code
 *       sandbox}), writes the same attributes to {@code .update.ad} itself: from the exit hook
 *       {@code gpukeeper-job-exit}, or all along from {@code GPUKEEPER_JOBS}.
 * </ol>
 *
 * <p>The stock monitor must not run, since the startd lets its figures replace these.
 */
package gpukeeper.scheduler.htcondor.usage;
