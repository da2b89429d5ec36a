# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Turns the daemon's htcondor-jobs and htcondor-faults into a job's attributes, with builtins only.
# The daemon works the figures out. Only the time since its last word is allowed for here, since
# that matters most when the daemon is down.
# Times are hundredths of a second since the boot. Fractions are thousandths.

# shellcheck source=src/main/tree/libexec/gpukeeper-job-faults.bash
source "${BASH_SOURCE[0]%/*}/gpukeeper-job-faults.bash" || return

# The daemon writes at least once a second. After this, it is no longer watching.
readonly overdue=200

# By starter, as "PID-START": when the daemon wrote of its job, and what.
declare -A reports=()
report_text='' written=0
# By starter: what the daemon said of its job's GPUs, and the job's JobCurrentStartDate.
declare -A verdicts=() attempts=()
verdict_text='' judged=-1 watched=0 faults='' attempt=''

read_clock() {
    local seconds
    read -r seconds _ </proc/uptime
    now=$((10#${seconds/./}))
}

# read_process PID: sets process_name, process_parent and process_key.
read_process() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
    process_name=${stat#*(}
    process_name=${process_name%)*}
    read -ra fields <<<"${stat##*) }"
    process_parent=${fields[1]} process_key=$1-${fields[19]}
}

# read_reports RUN_DIR: keeps the earlier reports if the file is missing or damaged. Only digits
# get into arithmetic, where bash would run a command that was hidden in a value.
read_reports() {
    local file=$1/htcondor-jobs text='' line lines IFS=$'\n'
    [[ ! -f $file ]] || { read -r -N 65536 text <"$file"; } 2>/dev/null
    [[ $text != "$report_text" && $text == *$'\n' && $text != *[!0-9$'\n'\ -]* ]] || return 0
    report_text=$text
    # shellcheck disable=SC2206 # split at line ends
    lines=($text)
    [[ ${lines[0]} == '1 '[1-9]* && ${lines[0]:2} != *[!0-9]* ]] || return 0
    written=${lines[0]:2}
    for line in "${lines[@]:1}"; do
        [[ $line != [1-9]* ]] || reports[${line%% *}]="$written ${line#* }"
    done
}

# read_faults RUN_DIR: keeps the earlier verdicts if the file is missing or damaged.
read_faults() {
    local file=$1/htcondor-faults text='' line
    [[ ! -f $file ]] || { read -r -N 65536 text <"$file"; } 2>/dev/null
    [[ $text != "$verdict_text" && $text == $'1\n'* ]] || return 0
    verdict_text=$text
    while read -r line; do
        [[ ! $line =~ ^([0-9]+-[0-9]+)\ ([01](\ $fault_list)?)$ ]] ||
            verdicts[${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}
    done <<<"$text"
}

# recall_faults STARTER: sets faults, and judged: 1 if no more can come, 0 if so, -1 if not known.
recall_faults() {
    local verdict=${verdicts[$1]--1}
    judged=${verdict%% *} attempt=${attempts[$1]-}
    faults=${verdict:${#judged}+1} watched=$((judged >= 0 && now - written <= overdue))
}

# recall STARTER: sets the figures, brought up to now. Fails if nothing of the job was seen.
recall() {
    local IFS=' ' value
    # shellcheck disable=SC2086 # split into fields
    set -- ${reports[$1]-}
    (($# == 8)) && [[ $2$3$4 != *-* ]] || return
    for value; do
        [[ $value == [-0] || ($value == [1-9]* && $value != *-* && ${#value} -le 12) ]] || return
    done
    running=$2 age=$3 coverage=$4 usage=$5 memory=$6 mean=$7 peak=$8
    # Also after a run has ended: the job may have gone on from a checkpoint, unseen.
    local since=$((now > $1 ? now - $1 : 0))
    ((since <= overdue)) || coverage=$((coverage * age / (age + since)))
    age=$((age + (running ? since : 0)))
    (($4 > 0))
}

# add NAME THOUSANDTHS [FACTOR]
add() {
    local line="$1 = undefined"
    [[ $2 == - ]] || printf -v line '%s = %d.%03d%s' "$1" $(($2 / 1000)) $(($2 % 1000)) "${3-}"
    attributes+=$line$'\n'
}

# describe LEAD final|provisional: sets attributes from the recalled figures, for a reader who is
# expected LEAD from now. A provisional text may be the last that HTCondor takes, long before the
# job ends. So it holds expressions that allow for the job's whole time once that is known.
describe() {
    local span=$((age + (running ? $1 : 0))) energy=- longer='' seconds joules
    [[ $mean == - ]] || {
        joules=$(((mean * span + 50000) / 100000))
        energy=$((joules * 1000))
    }
    if [[ $2 == provisional ]] && ((span > 0)); then
        printf -v seconds %d.%02d $((span / 100)) $((span % 100))
        longer="ifThenElse((ActivationExecutionDuration ?: 0) > $seconds + 1,"
        longer+=" ActivationExecutionDuration / $seconds, 1)"
    fi
    attributes="GPUsMemoryUsage = ${memory/-/undefined}"$'\n'
    add GPUsUsage "$usage"
    add GPUsAverageUsage "$usage"
    add GPUsEnergyUsage "$energy" "${longer:+ * $longer}"
    add GPUsMeanPowerUsage "$mean"
    add GPUsPeakPowerUsage "$peak"
    add GPUsCoverageUsage "$coverage" "${longer:+ / $longer}"
    describe_faults "$longer"
}

# describe_faults LONGER. HTCondor keeps an attribute until something replaces it, so a count must
# end with its attempt. And 0 is said only of a job that was watched to its end.
describe_faults() {
    local commas=${faults//[!,]/} value=undefined
    if [[ -n $faults ]]; then
        value=$((${#commas} + 1))
        [[ ! $attempt =~ ^[0-9]+$ ]] ||
            value="ifThenElse(JobCurrentStartDate =?= $attempt, $value, undefined)"
    elif ((watched)); then
        value=${1:+"ifThenElse($1 > 1, undefined, 0)"}
    fi
    fault_attribute="GPUsFaultUsage = ${value:-0}"
    attributes+=$fault_attribute$'\n'
}

# as_unseen COMMAND...: runs it with the figures of a job of which nothing was seen.
as_unseen() {
    running=0 age=0 coverage=0 usage=- memory=- mean=- peak=- "$@"
}
