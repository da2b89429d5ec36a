# shellcheck shell=bash disable=SC2154,SC2034 # the hook sets $columns, and deliver reads $seen
# Sourced by gpukeeper-slurm-sacct: puts one entry into a job's comments in Slurm's database.
# A comment is written only while it is empty or holds nothing but our entries.

# The column takes 65,535 bytes, and so does the transaction that names it too.
longest_comment=65000

is_ours() {
    local entries="^(gpukeeper\\[node=[^]\"'\\"$'\n'"]*] ?)*\$"
    [[ $1 =~ $entries ]]
}

# entry_of WORDS NODES: leaves out details until the entries of all the job's nodes would fit.
entry_of() {
    local entry="gpukeeper[$1]" word gpus=${1#* gpus=}
    for word in 'each=[^] ]*' "held=${gpus%% *}\\.00" 'card_mb=[0-9]*' 'memory_mb=[0-9]*'; do
        [ $(((${#entry} + 1) * $2)) -gt "$longest_comment" ] || break
        [[ ! $entry =~ \ $word ]] || entry=${entry/"${BASH_REMATCH[0]}"/}
    done
    echo "$entry"
}

# read_comments JOB: sets $seen, $index and ${comments[COLUMN]}. Fails while the job runs, since the
# controller's report of its end would overwrite them.
read_comments() {
    local cells at
    seen=$(ask sacct -Xnp --delimiter=$'\x1f' --jobs="$1" \
        --format=State,DBIndex,SystemComment,AdminComment) || return
    IFS=$'\x1f' read -rd '' -a cells < <(printf %s "$seen")
    [ "${#cells[@]}" -ge 4 ] || return
    # A resized job has several rows, and sacctmgr writes them all.
    for ((at = 0; at + 3 < ${#cells[@]}; at += 4)); do
        [[ ${cells[at]} != *RUNNING* ]] || return
        index=${cells[at + 1]}
        ! is_ours "${comments[SystemComment]}" || comments[SystemComment]=${cells[at + 2]}
        ! is_ours "${comments[AdminComment]}" || comments[AdminComment]=${cells[at + 3]}
    done
}

set_comment() {
    ask sacctmgr --immediate modify job where "jobid=$1" set "$2=$3"
}

# undo_overwrite JOB COLUMN: another tool may have written between our read and our write. Slurm
# cannot refuse ours then, but its transactions have that tool's text, which is put back.
undo_overwrite() {
    local log text theirs='' last='' name=${2,,}
    for _ in 1 2 3; do
        log=$(ask sacctmgr -nP list transactions action='Modify Job' start=now-40 format=Where,Info) &&
            break
    done
    while IFS= read -r text; do
        # What only looks like a comment: the gap between two fields that a user may set.
        [[ $text != ', '* ]] || continue
        # Slurm logs a backslash doubled.
        last=${text//\\\\/\\}
        if [ -z "$last" ] || ! is_ours "$last"; then theirs=$last; fi
    done < <(sed -nE "s/^job_db_inx=$index\|(.*, )?${name/comment/_comment}='([^']*)'(, .*)?\$/\2/p" <<<"$log")
    [[ -z $theirs || $theirs = "$last" ]] || set_comment "$1" "$2" "$theirs"
}

# enter JOB ENTRY: returns 0 if it was there, 1 if it was written now, 2 if that cannot be done yet,
# and 3 if no comment can take it. It replaces an entry of the same node and run.
enter() {
    local -A comments=()
    local index column text head order=("${columns[@]}")
    read_comments "$1" || return 2
    [[ $2 =~ ^[^\ ]*\ [^\ ]*\  ]] && head=${BASH_REMATCH[0]}
    for column in "${columns[@]}"; do
        [[ ${comments[$column]} != *"$2"* ]] || return 0
        [[ ${comments[$column]} != *"$head"* ]] || order=("$column" "${order[@]}")
    done
    for column in "${order[@]}"; do
        text=${comments[$column]}
        is_ours "$text" || continue
        if [[ $text =~ "$head"[^]]*] ]]; then
            text=${text/"${BASH_REMATCH[0]}"/"$2"}
        else
            text=${text:+$text }$2
        fi
        [ "${#text}" -le "$longest_comment" ] || continue
        set_comment "$1" "$column" "$text" || { undo_overwrite "$1" "$column"; return 2; }
        undo_overwrite "$1" "$column"
        return 1
    done
    return 3
}
