# The stand-in for sacct of the benchmark `usage`. Its one argument is sacct's whole command line.
function option(name) {
    return match(ARGV[1], "--" name "=[^ ]*") ? \
        substr(ARGV[1], RSTART + length(name) + 3, RLENGTH - length(name) - 3) : ""
}

function time(text) {
    gsub(/[-T:]/, " ", text)
    return mktime(text)
}

function entry(node, run) {
    return "gpukeeper[node=" node " run=" run " gpus=2 usage=1.50 memory_mb=30210 energy_j=2160000" \
        " seen=100% seconds=3600.0 held=2.00 each=0.90,0.60 card_mb=81559 v=2]"
}

# Prints the job's records that overlap the times.
function job(id, from, to,    last, run, start, i, line) {
    last = id % 10 == 0
    for (run = 0; run <= last; run++) {
        start = ENVIRON["FIRST"] + 30 * id + 7200 * run
        if (start >= to || start + 3600 < from) continue
        cell["JobID"] = cell["JobIDRaw"] = id
        cell["UID"] = 1000 + id % 500
        cell["User"] = "user" id % 500
        cell["Account"] = "account" id % 50
        cell["State"] = run < last ? "REQUEUED" : "COMPLETED"
        cell["Submit"] = cell["Start"] = start
        cell["End"] = start + 3600
        cell["NodeList"] = "node" id % 1000
        cell["Restarts"] = run
        cell["AdminComment"] = run < last ? "" : \
            entry(cell["NodeList"], 0) (run ? " " entry(cell["NodeList"], 1) : "")
        line = ""
        for (i = 1; i <= columns; i++) line = line cell[fields[i]] delimiter
        print line
    }
}

BEGIN {
    CONVFMT = "%.0f"
    delimiter = option("delimiter")
    columns = split(option("format"), fields, ",")
    cell["Partition"] = "gpu"
    cell["JobName"] = "train"
    cell["AllocTRES"] = "billing=8,cpu=8,gres/gpu=2,mem=64000M,node=1"
    if ((count = split(option("jobs"), ids, ",")) > 0) {
        for (n = 1; n <= count; n++) job(ids[n], 0, 1e10)
        exit
    }
    since = time(option("starttime"))
    until = time(option("endtime"))
    n = int((since - ENVIRON["FIRST"] - 10800) / 30)
    for (n = n < 1 ? 1 : n; n <= ENVIRON["JOBS"] + 0 && ENVIRON["FIRST"] + 30 * n < until; n++)
        job(n, since, until)
}
