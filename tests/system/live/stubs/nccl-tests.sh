#!/usr/bin/env bash
# Stands in for each program of nccl-tests, under srun. Each task writes down its GPU, and the first
# prints the log. A run with the GPU in $SLOW is slow, and one with the GPU in $HANG hangs.
set -eu
IFS=, read -r -a devices <<<"$CUDA_VISIBLE_DEVICES"
meeting=$MEETINGS/$SLURM_JOB_ID.$SLURM_STEP_ID
mkdir -p "$meeting"
echo "$SLURMD_NODENAME ${devices[SLURM_LOCALID]}" >"$meeting/.$SLURM_PROCID"
mv "$meeting/.$SLURM_PROCID" "$meeting/$SLURM_PROCID"
[ "$SLURM_PROCID" = 0 ] || exit 0

echo "# Collective test starting: ${0##*/}"
echo "# nThread 1 nGpus 1 minBytes $2 maxBytes $4"
busbw=330
[[ $0 == *sendrecv* ]] && busbw=46
hangs=
for ((rank = 0; rank < SLURM_STEP_NUM_TASKS; rank++)); do
    until [ -e "$meeting/$rank" ]; do sleep 0.1; done
    read -r host device <"$meeting/$rank"
    echo "#  Rank $rank Group 0 Pid 1 on $host device 0 [0000:1$device:00] Stand-in"
    [[ $0 == *sendrecv* && $host-acc$device == "${SLOW:-}" ]] && busbw=20
    [[ $0 == *alltoall* && $host-acc$device == "${HANG:-}" ]] && hangs=yes
done
[ -z "$hangs" ] || sleep 1000
echo "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"
echo "$2 $(($2 / 4)) float sum -1 1.0 $busbw $busbw 0 1.0 $busbw $busbw 0"
echo "# Out of bounds values : 0 OK"
