#!/bin/sh
# The end of run-ns3.sh.
# shellcheck disable=SC2154 # topoc sets these variables ahead of it.

if [ -e ns3-traces.tar ]; then
    tar -xmf ns3-traces.tar
elif [ -e ns3-traces.txt ]; then
    link_traces <ns3-traces.txt
else
    yes ns3-trace.et | head -n "$ranks" | link_traces
fi
if [ -e ns3-groups.json ]; then set -- --comm-group-configuration=ns3-groups.json; else set --; fi
"$simulator" --workload-configuration=traces/workload --system-configuration=ns3-system.json \
    --network-configuration=ns3.conf --remote-memory-configuration=ns3-memory.json \
    --logical-topology-configuration=ns3-logical.json "$@" >log.txt 2>&1 </dev/null &
running=$!
trap 'kill "$running"; exit 1' HUP INT TERM

# A run that stalls never ends. One that works adds a line to fct.txt for each finished flow.
patience=${STALL_SECONDS:-$stall_seconds}
idle_tenths=0
seen=
while kill -0 "$running" 2>/dev/null; do
    sleep 0.1
    now=$(wc -c fct.txt log.txt 2>/dev/null) || true
    if [ "$now" = "$seen" ]; then idle_tenths=$((idle_tenths + 1)); else idle_tenths=0; fi
    seen=$now
    if [ "$idle_tenths" -gt $((10 * patience)) ]; then
        kill -KILL "$running"
        fail "ASTRA-sim stalled: no flow finished in $patience s; set STALL_SECONDS to wait longer"
    fi
done
status=0
wait "$running" || status=$?
[ "$status" -eq 0 ] || fail "ASTRA-sim aborted with status $status"
print_time
