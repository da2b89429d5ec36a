# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# A job's failed GPUs, as the daemon lists them for both schedulers: CARD/CODE/TIME,CARD/CODE/TIME

fault_word='[-:.[:alnum:]]+/[-[:alnum:]]+/[-0-9]+T[:0-9]+Z'
fault_list="$fault_word(,$fault_word)*"

# fault_sentences NODE LIST: prints what the job's user is told, a line for each card.
fault_sentences() {
    local fault card code time
    for fault in ${2//,/ }; do
        IFS=/ read -r card code time <<<"${fault%Z}"
        echo "gpukeeper: $card on $1 failed at ${time/T/ } UTC ($code), which hit this job and was not the fault of your code."
    done
}
