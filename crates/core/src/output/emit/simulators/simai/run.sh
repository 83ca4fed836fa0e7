#!/bin/sh
# The end of run-simai.sh.
# shellcheck disable=SC2154 # topoc sets these variables ahead of it.

# Steps that need different groups or settings run as parts, one after another.
total=0
part=0
for settings in $pxn_and_nvls; do
    part=$((part + 1))
    if [ "$part" -eq 1 ]; then workload=simai-workload.txt; else workload=simai-workload-$part.txt; fi
    status=0
    AS_SEND_LAT=$send_latency_us AS_PXN_ENABLE=${settings%,*} AS_NVLS_ENABLE=${settings#*,} "$simulator" -t 1 \
        -w "$workload" -n simai-topology.txt -c ./simai.conf >log.txt 2>&1 </dev/null || status=$?
    [ "$status" -eq 0 ] || fail "SimAI aborted with status $status"

    # A run that stalls has status 0 too. The log has rank 0's time, and a last line once all have finished.
    time=$(sed -n 's/.*all passes finished at time: *\([0-9][0-9]*\).*/\1/p' log.txt | tail -n 1)
    if [ -z "$time" ] || ! grep -q '^sim_finish' log.txt; then
        fail "SimAI stalled: it ended without finishing the workload"
    fi
    # Another group may be slower. Each flow has its start and its duration.
    time=$(awk -v time="$time" '$6 + $7 > time { time = $6 + $7 } END { printf "%.0f\n", time }' fct.txt)
    total=$((total + time))
    if [ "$settings" != "$pxn_and_nvls" ]; then
        mkdir "part-$part"
        for result in ./*; do
            [ -L "$result" ] || [ -d "$result" ] || mv "$result" "part-$part"
        done
    fi
done
echo "$total"
