#!/usr/bin/env bash
# Written by topoc. Runs an acceptance plan inside a Slurm allocation of whole hosts.
#
#   run-acceptance.sh FOLDER_OF_NCCL_TESTS [FOLDER_FOR_LOGS]
#
# The programs must be built with MPI, and both folders must be shared by the hosts. A round that has
# its log is not run again. TOPOC_RUN_SECONDS stops a run that hangs (300). srun reads SLURM_MPI_TYPE.
set -uo pipefail

programs=${1:?give the folder that holds sendrecv_perf}
logs=${2:-acceptance-logs}
seconds=${TOPOC_RUN_SECONDS:-300}
rounds=@ROUNDS@
: "${SLURM_JOB_ID:?run this inside a Slurm allocation, from salloc or sbatch}"
for program in all_reduce_perf alltoall_perf sendrecv_perf; do
    if [ ! -x "$programs/$program" ]; then
        echo "$0: there is no program $programs/$program" >&2
        exit 2
    fi
done
programs=$(cd "$programs" && pwd)

# So that the NIC sets the pace of a send, and not the few channels that NCCL gives a peer.
export NCCL_NCHANNELS_PER_NET_PEER=${NCCL_NCHANNELS_PER_NET_PEER:-8}

declare -A is_allocated
while read -r host; do
    is_allocated[$host]=1
done < <(scontrol show hostnames "$SLURM_JOB_NODELIST")

# What each task runs. It waits for the start of its round, and shows the program only its host's planned
# GPUs, counted by their addresses.
# shellcheck disable=SC2016
task='early=$(($1 - $(date +%s))); [ $early -le 0 ] || sleep $early
list=,$2; shift 2; devices=${list#*",$SLURMD_NODENAME="}; devices=${devices%%,*}
export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=${devices//+/,}
unset ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
exec "$@"'

plan() {
    cat <<'END_OF_PLAN'
@PLAN@
END_OF_PLAN
}

mkdir -p "$logs" || exit 2
[ -e "$logs/.plan" ] || plan | cksum >"$logs/.plan"
if [ "$(plan | cksum)" != "$(cat "$logs/.plan")" ]; then
    echo "$0: $logs holds the logs of another plan; give another folder" >&2
    exit 2
fi

total=0
trap 'jobs -p | xargs -r -n 1 pkill -P; exit 130' INT TERM
for ((round = 1; round <= rounds; round++)); do
    log=$(printf '%s/round-%02d.log' "$logs" "$round")
    if [ -e "$log" ]; then
        echo "round $round of $rounds: done before"
        total=$((total + 1))
        continue
    fi
    scratch=$logs/.round-$round
    rm -rf "$scratch"
    mkdir -p "$scratch" || exit 2
    started=0 left_out=0
    # Runs that share uplinks must overlap, so all wait until Slurm can have started them, at 20 a second.
    delay=$(($(plan | grep -ac "^$round ") / 20))
    start=$(($(date +%s) + delay))
    while read -r _ program bytes per_host list seats visible; do
        IFS=, read -r -a hosts <<<"$list"
        for host in "${hosts[@]}"; do
            if [ -z "${is_allocated[$host]:-}" ]; then
                left_out=$((left_out + 1))
                continue 2
            fi
        done
        started=$((started + 1))
        file=$(printf '%s/%07d' "$scratch" "$started")
        {
            printf '\n# topoc acceptance: round %s of job %s, %s on %s\n' "$round" "$SLURM_JOB_ID" "$program" "$seats"
            timeout --foreground --kill-after=10 $((seconds + delay)) \
                srun --overlap --nodes=${#hosts[@]} --nodelist="$list" --ntasks=$((per_host * ${#hosts[@]})) \
                --ntasks-per-node="$per_host" --distribution=block --cpu-bind=none --kill-on-bad-exit \
                bash -c "$task" task "$start" "$visible" "$programs/$program" -b "$bytes" -e "$bytes" -g 1 -n 500
        } </dev/null >"$file.out" 2>&1 &
    done < <(plan | grep -a "^$round ")
    wait
    total=$((total + started))
    # A round that lacks some runs is kept under another name, and so runs again next time.
    [ "$left_out" = 0 ] || log=${log%.log}-part-$SLURM_JOB_ID.log
    if [ "$started" -gt 0 ]; then
        printf '%s\0' "$scratch"/*.out | xargs -0 cat >"$scratch/all" || exit 2
        if ! grep -aq nThread "$scratch/all"; then
            head -n 20 "$scratch/all" >&2
            echo "$0: no program of round $round has started; all their output is in $scratch" >&2
            exit 2
        fi
        mv "$scratch/all" "$log" || exit 2
    fi
    rm -rf "$scratch"
    echo "round $round of $rounds: $started runs; $left_out left out, on hosts outside the allocation"
done
if [ "$total" = 0 ]; then
    echo "$0: the plan has hosts such as ${hosts[0]}, but the allocation is $SLURM_JOB_NODELIST" >&2
    exit 2
fi
echo "next: topoc verify FILE --nccl-tests $logs"
