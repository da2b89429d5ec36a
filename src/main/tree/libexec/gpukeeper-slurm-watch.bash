# shellcheck shell=bash disable=SC2154 # read_clocks sets $ticks and $calendar
# Sourced by gpukeeper-slurm-hook: stands in for our epilog, which Slurm skips when an earlier one
# fails. That also drains the node, so no later hook may come. A job is here while it has a step,
# and without one only the controller can tell.

# is_step PID: whether that is a slurmstepd of the job whose number and SLUID are in $names.
# One in a container has a second pid, and belongs to another Slurm with the same job numbers.
is_step() {
    local title
    read -rd '' title <"/proc/$1/cmdline"
    [[ -O /proc/$1 && $title =~ ^slurmstepd:\ \[($names)\. ]] &&
        ! grep -qsE '^NSpid:\s[0-9]+\s[0-9]' "/proc/$1/status"
}

# No other process's title is read: that can block on one that is stuck in the driver.
find_step() {
    local file
    while read -r file; do
        is_step "${file//[^0-9]/}" && echo "${file//[^0-9]/}" && return
    done < <(grep -lsx slurmstepd /proc/[0-9]*/comm)
}

# rest RECORD SECONDS: fails once the record is closed. Nothing ever comes from descriptor 7.
rest() {
    local left
    for ((left = $2; left > 0; left--)); do
        is_open "$1" && read -rt 1 -u 7
    done
    is_open "$1"
}

# ask_controller RECORD: prints here, leaving, or gone with the job's START|END. Fails if it cannot.
ask_controller() {
    local answer state start end list node job=${1%%-*}
    answer=$(SLURM_TIME_FORMAT=%s ask squeue --noheader --states=all --jobs="$job" \
        --format='%A|%T|%S|%e|%N' 2>&1) || [[ $answer = *'Invalid job id'* ]] || return
    IFS='|' read -r _ state start end list < <(grep -m 1 "^$job|" <<<"$answer")
    node=$(value_of "$1" node)
    [[ $list != *[,[]* ]] || list=$(ask scontrol show hostnames "$list") || return
    grep -qxF -- "$node" <<<"$list" || state=ELSEWHERE
    case $state in
        RUNNING | CONFIGURING | SUSPENDED | STOPPED | RESIZING | SIGNALING) echo here ;;
        COMPLETING) echo leaving ;;
        *) echo "gone $start|$end" ;;
    esac
}

# end_by_slurm RECORD START|END: prints when this run ended. Only sacct knows a requeued one.
end_by_slurm() {
    local start end state began=${1#*-}
    began=$((${began%.job} / 1000))
    while IFS='|' read -r start end state; do
        [[ $start$end =~ ^[0-9]{20}$ && $state != RESIZING ]] &&
            ((start <= began + 5 && end >= began - 1 && end <= calendar + 1)) && echo "$end" && return
    done < <(
        echo "$2"
        SLURM_TIME_FORMAT=%s ask sacct -XnP --duplicates --jobs="${1%%-*}" \
            --format=JobIDRaw,Start,End,State | sed -n "s/^${1%%-*}|//p"
    )
}

# close_unseen RECORD START|END: the job was last here at $alive, when the calendar had $alive_on.
close_unseen() {
    local end step
    read_clocks
    step=$((calendar - alive_on - (ticks - alive) / 100))
    # Slurm's times are the calendar's, and mean nothing here if that has been set meanwhile.
    if [ "${step#-}" -le 2 ] && end=$(end_by_slurm "$1" "$2"); then
        end=$((ticks - (calendar - end) * 100))
        end=$((end < alive ? alive : end > ticks ? ticks : end))
        close_record "$1" "$end" "$end" epilog=missed
    else
        close_record "$1" "$alive" "$ticks" epilog=missed
    fi
}

# await_end RECORD PAUSE: returns when the record is closed or removed.
await_end() {
    local pause=$2 names alive alive_on=${1#*-} step answer
    names=$(value_of "$1" sluid)
    names=${1%%-*}${names:+|$names}
    read_clocks
    alive_on=$((${alive_on%.job} / 1000))
    alive=$(value_of "$1" began)
    alive=${alive:-$((ticks - (calendar - alive_on) * 100))}
    [[ $(value_of "$1" boot) = @("$boot"|) ]] || close_record "$1" 0 0 epilog=missed
    while rest "$1" "$pause"; do
        read_clocks
        if step=$(find_step) && [ "$step" ]; then
            while is_step "$step" && read_clocks && rest "$1" 1; do :; done
            alive=$ticks alive_on=$calendar pause=2
        else
            answer=$(ask_controller "$1")
            [ "$answer" != here ] || alive=$ticks alive_on=$calendar
            [[ $answer != gone* ]] || close_unseen "$1" "${answer#gone }"
            pause=$((pause < 30 ? 2 * pause + 1 : 60))
        fi
    done
}

# watch RECORD PAUSE: a record has one watcher, which holds its lock.
# shellcheck disable=SC2094 # descriptor 8 is only locked
watch() {
    { flock --nonblock 8 && await_end "$1" "$2"; } 8<"$1" 7<> <(:) || return
    [ "$(value_of "$1" epilog)" = missed ] || return
    read_our_comments
    finish "$1"
}

# watch_all NEW_RECORD: also those whose watcher was killed, or whose prolog started none.
watch_all() {
    local each
    for each in *.job; do
        is_open "$each" || continue
        if [ "$each" = "$1" ]; then watch "$each" 2; else watch "$each" 0; fi &
    done
}
