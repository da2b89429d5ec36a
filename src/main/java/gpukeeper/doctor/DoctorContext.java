package gpukeeper.doctor;

import gpukeeper.api.Report;
import gpukeeper.api.RunFolder;
import gpukeeper.jobs.JobUsage;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a scheduler's checks start from.
 *
 * @param node by the daemon, or by a look of the doctor's own if none runs
 * @param home the folder that holds {@code bin} and {@code libexec}
 * @param enforced the setting {@code enforce.scheduler}
 * @param job the job that the user asks about
 * @param runs gpukeeper's own records of that job
 * @param attribute the name that the user's query of the history uses
 */
public record DoctorContext(
    Report node,
    boolean daemonRuns,
    Path home,
    RunFolder runFolder,
    String enforced,
    @Nullable String job,
    List<JobUsage> runs,
    @Nullable String attribute) {}
