#!/bin/sh
# What both of ASTRA-sim's run scripts need.
# shellcheck disable=SC2154 # topoc sets `ranks` ahead of it.

# ASTRA-sim wants a trace for each rank, and keeps them all open.
link_traces() {
    rm -rf traces
    mkdir traces
    rank=0
    while read -r trace; do
        ln -s "../$trace" "traces/workload.$rank.et"
        rank=$((rank + 1))
    done
}
# shellcheck disable=SC3045 # Every common shell has these flags.
ulimit -n "$(ulimit -Hn)" 2>/dev/null || true

# Each rank prints its own time, and the slowest counts. A run that stalls has status 0 too.
print_time() {
    sed -n 's/.*sys\[\([0-9]*\)\] finished, *\([0-9][0-9]*\) cycles.*/\2 \1/p' log.txt | sort -n >times.txt
    finished=$(cut -d ' ' -f 2 times.txt | sort -u | grep -c .) || true
    [ "$finished" -eq "$ranks" ] || fail "ASTRA-sim stalled: $finished of $ranks ranks finished"
    tail -n 1 times.txt | cut -d ' ' -f 1
}
