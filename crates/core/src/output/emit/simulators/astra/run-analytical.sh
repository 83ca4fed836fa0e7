#!/bin/sh
# The end of run-astra.sh.
# shellcheck disable=SC2154 # topoc sets these variables ahead of it.

# Steps that need different files run as parts, one after another.
total=0
for part in $(seq "$parts"); do
    if [ "$part" -eq 1 ]; then suffix=; else suffix=-$part; fi
    if [ -e astra-traces.tar ]; then
        tar -xmf astra-traces.tar
    else
        yes "astra-trace$suffix.et" | head -n "$ranks" | link_traces
    fi
    status=0
    "$simulator" --workload-configuration=traces/workload --system-configuration="astra-system$suffix.json" \
        --network-configuration="astra-network$suffix.yml" --remote-memory-configuration=astra-memory.json \
        >log.txt 2>&1 </dev/null || status=$?
    [ "$status" -eq 0 ] || fail "ASTRA-sim aborted with status $status"
    time=$(print_time)
    total=$((total + time))
    [ "$parts" -eq 1 ] || mv log.txt "log-$part.txt"
done
echo "$total"
