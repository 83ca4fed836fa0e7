#!/bin/sh
# Prints made-up logs for an acceptance plan, to try `topoc verify --nccl-tests` without a cluster.
# The NIC of one accelerator runs at half its speed. Nothing else in them is modelled.
#
#   made-up-logs.sh acceptance.csv host7-acc3
awk -F, -v slow="$2" '
function finish(busbw) {
    busbw = collective != "send" ? 330 : has_slow ? 23 : 46
    print "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"
    print bytes, bytes / 4, "float sum -1 1.0", busbw, busbw, "0 1.0", busbw, busbw, 0
    print "# Out of bounds values : 0 OK"
}
BEGIN { program["send"] = "sendrecv"; program["all-to-all"] = "alltoall"; program["all-reduce"] = "all_reduce" }
NR > 1 && $2 != run {
    if (run) finish()
    run = $2; collective = $3; bytes = $4; rank = has_slow = 0
    print "# Collective test starting: " program[collective] "_perf"
}
NR > 1 {
    printf "#  Rank %d Group 0 Pid 1 on %s device 0 [0000:%02x:00] Made up\n", rank++, $5, $6
    if ($5 "-acc" $6 == slow) has_slow = 1
}
END { finish() }' "$1"
