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

declare -A is_allocated
while read -r host; do
    is_allocated[$host]=1
done < <(scontrol show hostnames "$SLURM_JOB_NODELIST")

# What each task runs. It shows the program only its host's planned GPUs, counted by their addresses.
# shellcheck disable=SC2016
task='list=,$1; shift; devices=${list#*",$SLURMD_NODENAME="}; devices=${devices%%,*}
export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=${devices//+/,}
unset ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
exec "$@"'

plan() {
    cat <<'END_OF_PLAN'
@PLAN@
END_OF_PLAN
}

trap 'jobs -p | xargs -r -n 1 pkill -P; exit 130' INT TERM
for ((round = 1; round <= rounds; round++)); do
    log=$(printf '%s/round-%02d.log' "$logs" "$round")
    if [ -e "$log" ]; then
        echo "round $round of $rounds: done before"
        continue
    fi
    scratch=$logs/.round-$round
    rm -rf "$scratch"
    mkdir -p "$scratch" || exit 2
    started=0 left_out=0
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
            # Runs that share uplinks must overlap, so each has many iterations.
            timeout --foreground --kill-after=10 "$seconds" \
                srun --overlap --nodes=${#hosts[@]} --nodelist="$list" --ntasks=$((per_host * ${#hosts[@]})) \
                --ntasks-per-node="$per_host" --distribution=block --cpu-bind=none --kill-on-bad-exit \
                bash -c "$task" task "$visible" "$programs/$program" -b "$bytes" -e "$bytes" -g 1 -n 500
        } </dev/null >"$file.out" 2>&1 &
    done < <(plan | grep -a "^$round ")
    wait
    if [ "$started" -gt 0 ]; then
        printf '%s\0' "$scratch"/*.out | xargs -0 cat >"$scratch/all" && mv "$scratch/all" "$log" || exit 2
    fi
    rm -rf "$scratch"
    echo "round $round of $rounds: $started runs; $left_out left out, on hosts outside the allocation"
done
echo "next: topoc verify FILE --nccl-tests $logs"
