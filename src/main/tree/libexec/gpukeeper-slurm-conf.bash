# shellcheck shell=bash
# Sourced by the hook and the health check, which Slurm gives no arguments. It is shell because the
# one starts no JVM, and the other learns from here which Java to start.

# follow_slurmd PID: takes that slurmd's commands, which are installed beside it, and its slurm.conf.
follow_slurmd() {
    local slurmd chosen conf
    slurmd=$(readlink "/proc/$1/exe")
    [[ $slurmd != */sbin/slurm* ]] || PATH=${slurmd%/sbin/*}/bin:$PATH
    chosen=${SLURM_CONF:-$(tr '\0' '\n' <"/proc/$1/environ" | sed -n 's/^SLURM_CONF=//p')}
    for conf in "$chosen" {/etc/slurm,/etc/slurm-llnl,/usr/local/etc,/run/slurm/conf}/slurm.conf; do
        [ -f "$conf" ] && export SLURM_CONF=$conf && return
    done
}

# our_comments FILE DEPTH: prints the #gpukeeper- lines. Includes mean what they do in ConfFile.
our_comments() {
    local word value
    while read -r word value; do
        word=${word,,}
        if [[ $word = '#gpukeeper-'* ]]; then
            printf '%s\n' "$word $value"
        elif [ "$word" = include ]; then
            value=${value%%[[:space:]#]*}
            value=${value//%c/$cluster}
            [[ $value = /* ]] || value=$(dirname "$SLURM_CONF")/$value
            [ "$2" -ge 10 ] || our_comments "$value" $(($2 + 1))
        elif [[ "$word ${value,,}" =~ clustername\ *=\ *\"?([^[:space:]\"#]+) ]]; then
            cluster=${BASH_REMATCH[1]}
        fi
    done < <(grep -aiE '^\s*(#gpukeeper-|include\s)|^[^#]*clustername\s*=' -- "$1")
}
