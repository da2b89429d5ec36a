# Writes the files history and epochs for the benchmark `usage`. Only retried jobs have epoch ads.
function ad(file, id, run, status,    first, start) {
    first = ENVIRON["FIRST"] + 30 * id
    start = first + 7200 * run
    printf "ClusterId = %d\nProcId = 0\nOwner = \"user%d\"\nQDate = %d\nJobUniverse = 5\n",
        id, id % 500, first >file
    printf "JobStatus = %d\nNumShadowStarts = %d\nJobStartDate = %d\nJobCurrentStartDate = %d\n",
        status, run + 1, first, start >file
    printf "%sRemoteHost = \"slot1_1@node%d\"\nRemoteWallClockTime = %d\n",
        status == 4 ? "Last" : "", id % 1000, 3600 * (run + (status == 4)) >file
    printf "%s = %d\nGPUsAttemptUsage = %d\n%s",
        status == 4 ? "CompletionDate" : "EpochWriteDate", start + 3600, start, figures >file
    printf "*** %s ClusterId=%d ProcId=0\n", status == 4 ? "Offset = 0" : "EPOCH", id >file
}

BEGIN {
    figures = "LastRemoteWallClockTime = 3600\nGPUsProvisioned = 2\nGPUsAverageUsage = 1.5\n" \
        "GPUsCoverageUsage = 1.0\nGPUsMemoryUsage = 30210\nGPUsEnergyUsage = 2160000.0\n" \
        "GPUsMeanPowerUsage = 600.0\nGPUsSecondsUsage = 3600.0\nGPUsHeldUsage = 2.0\n" \
        "GPUsEachUsage = \"0.900,0.600\"\nGPUsMemoryTotalUsage = 81559\nGPUsFaultUsage = 0\n"
    for (n = 1; n <= ENVIRON["JOBS"] + 0; n++) {
        if (n % 10 == 0) {
            ad("epochs", n, 0, 2)
            ad("epochs", n, 1, 2)
        }
        ad("history", n, n % 10 == 0, 4)
    }
}
