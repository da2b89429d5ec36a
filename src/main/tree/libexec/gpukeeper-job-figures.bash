# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Turns the daemon's htcondor-jobs and htcondor-faults into a job's attributes, with builtins only.
# The daemon works the figures out. Only the time since its last word is allowed for here, since
# that matters most when the daemon is down.
# Times are hundredths of a second since the boot. Fractions are thousandths.

# shellcheck source=src/main/tree/libexec/gpukeeper-job-faults.bash
source "${BASH_SOURCE[0]%/*}/gpukeeper-job-faults.bash" || return

# The daemon writes at least once a second. After this, it is no longer watching.
readonly overdue=200
# In a job's ad. Until an attempt ends, the duration there is that of the one before.
readonly whole_time='min({ActivationExecutionDuration ?: 0, time() - (JobCurrentStartDate ?: 0)})'

# By starter, as "PID-START": when the daemon wrote of its job, and what.
declare -A reports=() details=()
report_text='' written=0
# By starter: what the daemon said of its job's GPUs, and the job's JobCurrentStartDate.
declare -A verdicts=() attempts=()
verdict_text='' judged=-1 watched=0 faults='' attempt=''
# Whether every figure is to end with its attempt, or only those that are expressions anyway.
tie_all=0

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
        case $line in
            [1-9]*) reports[${line%% *}]="$written ${line#* }" ;;
            '- '[1-9]*) line=${line:2} && details[${line%% *}]=${line#* } ;;
        esac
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
    [[ $attempt == [1-9]* && $attempt != *[!0-9]* ]] || attempt=''
    faults=${verdict:${#judged}+1} watched=$((judged >= 0 && now - written <= overdue))
}

# are_figures WORD...: whether each is a whole number or "-".
are_figures() {
    local value
    for value; do
        [[ $value == [-0] || ($value == [1-9]* && $value != *-* && ${#value} -le 12) ]] || return
    done
}

# recall STARTER: sets the figures, brought up to now. Fails if nothing of the job was seen.
recall() {
    local IFS=' ' more=${details[$1]-}
    # shellcheck disable=SC2086 # split into fields
    set -- ${reports[$1]-}
    (($# == 8)) && [[ $2$3$4 != *-* ]] && are_figures "$@" || return
    running=$2 age=$3 coverage=$4 usage=$5 memory=$6 mean=$7 peak=$8
    # Also after a run has ended: the job may have gone on from a checkpoint, unseen.
    local silence=$((now > $1 ? now - $1 : 0))
    ((silence <= overdue)) || coverage=$((coverage * age / (age + silence)))
    age=$((age + (running ? silence : 0)))
    (($4 > 0)) || return
    # shellcheck disable=SC2086 # split into fields
    set -- $more
    if (($# < 4)) || ! are_figures "$@"; then set -- - - - -; fi
    held=$1 capacity=$2 recent=$3 idle=$4 each=${*:5}
    ((silence <= overdue)) || recent=- idle=-
}

# add NAME VALUE [TIED]. HTCondor keeps an attribute until something replaces it, and the job's next
# attempt may run where nothing does. A tied value is undefined from that attempt's start.
add() {
    if [[ $2 == - ]]; then
        attributes+="$1 = undefined"$'\n'
    elif ((${3-tie_all})) && [[ -n $attempt ]]; then
        attributes+="$1 = ifThenElse(JobCurrentStartDate =?= $attempt, $2, undefined)"$'\n'
    else
        attributes+="$1 = $2"$'\n'
    fi
}

# add_fraction NAME THOUSANDTHS [FACTOR [TIED]]
add_fraction() {
    local value=-
    [[ $2 == - ]] || printf -v value '%d.%03d%s' $(($2 / 1000)) $(($2 % 1000)) "${3-}"
    add "$1" "$value" "${4-$tie_all}"
}

# describe LEAD final|provisional: sets attributes from the recalled figures, for a reader who is
# expected LEAD from now. A provisional text may be the last that HTCondor takes, long before the
# job ends. So it holds expressions that allow for the job's whole time once that is known.
describe() {
    local span=$((age + (running ? $1 : 0))) energy=- lasted=- longer='' seconds joules
    ((span == 0)) || lasted=$((span * 10))
    [[ $mean == - ]] || {
        joules=$(((mean * span + 50000) / 100000))
        energy=$((joules * 1000))
    }
    if [[ $2 == provisional ]] && ((span > 0)); then
        printf -v seconds %d.%02d $((span / 100)) $((span % 100))
        longer="ifThenElse($whole_time > $seconds + 1, $whole_time / $seconds, 1)"
    fi
    local tied=$((span > 0 && (tie_all || ${#longer} > 0)))
    attributes=''
    add GPUsAttemptUsage "${attempt:--}" 0
    add_fraction GPUsUsage "$usage"
    add_fraction GPUsAverageUsage "$usage"
    add GPUsMemoryUsage "$memory"
    add_fraction GPUsMeanPowerUsage "$mean"
    add_fraction GPUsPeakPowerUsage "$peak"
    add_fraction GPUsSecondsUsage "$lasted" "${longer:+ * $longer}" "$tied"
    add_fraction GPUsEnergyUsage "$energy" "${longer:+ * $longer}" "$tied"
    tie_all=$tied describe_details
    add_fraction GPUsCoverageUsage "$coverage" "${longer:+ / $longer}" "$tied"
    describe_faults "$longer"
}

# Only a running job's idle time has a date, so that no policy holds a job that has done its work.
describe_details() {
    local IFS=' ' value list='' updated=-
    for value in $each; do
        [[ $value == - ]] || printf -v value %d.%03d $((value / 1000)) $((value % 1000))
        list+=,$value
    done
    [[ -z $list ]] || list=\"${list:1}\"
    if ((running)) && [[ $idle != - ]]; then printf -v updated '%(%s)T' -1; fi
    add GPUsEachUsage "${list:--}"
    add_fraction GPUsHeldUsage "$held"
    add GPUsMemoryTotalUsage "$capacity"
    add_fraction RecentGPUsUsage "$recent"
    add GPUsIdleUsage "$idle"
    add GPUsUpdatedUsage "$updated"
}

# describe_faults LONGER. A count is always tied, since policies retry a job for it. 0 is said only
# of a job that was watched to its end.
describe_faults() {
    local commas=${faults//[!,]/} others=$attributes
    if [[ -n $faults ]]; then
        add GPUsFaultUsage $((${#commas} + 1)) 1
    elif ((!watched)); then
        add GPUsFaultUsage -
    elif [[ -n $1 ]]; then
        add GPUsFaultUsage "ifThenElse($1 > 1, undefined, 0)" 1
    else
        add GPUsFaultUsage 0
    fi
    fault_attribute=${attributes:${#others}:-1}
}

# as_unseen COMMAND...: runs it with the figures of a job of which nothing was seen.
as_unseen() {
    running=0 age=0 coverage=0 usage=- memory=- mean=- peak=- \
        held=- capacity=- recent=- idle=- each='' "$@"
}
