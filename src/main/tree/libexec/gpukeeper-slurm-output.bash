# shellcheck shell=bash
# Sourced by gpukeeper-slurm-sacct: tells a batch job's user of a failed GPU, in the job's output.
# The path is the user's word, so only a process of that user ever opens it.
# A requeued job's next run empties the file. So the text also waits beside it until that run ends.

# find_output RECORD: sets $output, and $restarts. Returns 1 if there is none, 2 if Slurm cannot say.
find_output() {
    local id answer host
    id=$(value_of "$1" id)
    id=${id:-${1%%-*}}
    # The first part of a heterogeneous job runs the script.
    if ! answer=$(ask scontrol show job "${id/+*/+0}" 2>&1); then
        [[ $answer = *'Invalid job id'* ]] && return 1 || return 2
    fi
    output=$(sed -n 's/^ *StdErr=\(.\)/\1/p' <<<"$answer" | head -n 1)
    [ -n "$output" ] || output=$(sed -n 's/^ *StdOut=//p' <<<"$answer" | head -n 1)
    [[ $output = /* && $answer =~ \ Restarts=([0-9]+)\ BatchFlag=[1-9] ]] || return 1
    restarts=${BASH_REMATCH[1]}
    # Slurm 24.11 leaves these to the node that runs the script.
    host=$(sed -n 's/^ *BatchHost=//p' <<<"$answer" | head -n 1)
    host=${host:-$(value_of "$1" node)}
    output=${output//%N/${host%%.*}} output=${output//%J/${1%%-*}}
    output=${output//%[nt]/0} output=${output//%s/batch}
}

# as_owner RECORD SCRIPT: runs it with the output as $1, and the file beside it as $2.
as_owner() {
    local user
    user=$(value_of "$1" user)
    ask setpriv --reuid="$(id -u -- "$user")" --regid="$(id -g -- "$user")" --init-groups \
        --reset-env sh -c "[ -f \"\$1\" ] || exit; $2" sh "$output" "$output.gpukeeper-${1%%-*}" 9<&-
}

# tell_owner RECORD FIGURES: fails if it is worth another try.
# shellcheck disable=SC2016 # for the user's shell
tell_owner() {
    local output restarts script='cat >>"$1"'
    [[ $2 = *' failed='* && -z $(value_of "$1" told) ]] || return 0
    find_output "$1"
    case $? in
        1) return 0 ;;
        2) return 1 ;;
    esac
    echo told=yes >>"$1"
    [ "$restarts" = "$(value_of "$1" run)" ] || script='tee -a "$2" >>"$1"'
    fault_sentences "$(value_of "$1" node)" "${2##* failed=}" | as_owner "$1" "$script"
    return 0
}

# repeat_to_owner RECORD: what earlier runs were told. Of several nodes, one wins the rename.
# shellcheck disable=SC2016 # for the user's shell
repeat_to_owner() {
    local output restarts run
    run=$(value_of "$1" run)
    [ "$run" != 0 ] && find_output "$1" && [ "$restarts" = "$run" ] || return 0
    as_owner "$1" 'mv "$2" "$2.$$" && cat "$2.$$" >>"$1" && rm "$2.$$"'
}
