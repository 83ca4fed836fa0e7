#!/usr/bin/env bash
# Run a command against a throw-away four-node Slurm cluster, then stop it.
#
#   slurm-up.sh SCRATCH_DIR COMMAND [ARG...]
#   slurm-up.sh ./scratch srun -N2 -n4 --gpus-per-task=1 -l printenv CUDA_VISIBLE_DEVICES
#
# Needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
# Everything, COMMAND included, runs in a new network namespace that holds
# only `lo`, so nothing is reachable from outside and the ports never clash.
# The exit status is COMMAND's. Logs stay in SCRATCH_DIR (keep its path short:
# it holds Unix sockets).
#
# Optional environment:
#   TOPOLOGY_CONF  topology.conf to load (default: two leaves under one spine)
#   EXTRA_CONF     a line to add to slurm.conf
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 SCRATCH_DIR COMMAND [ARG...]" >&2; exit 2; }

if [ -z "${SLURM_UP_INSIDE:-}" ]; then
    SLURM_UP_INSIDE=1 exec unshare --net --uts --mount bash "$0" "$@"
fi
unset SLURM_UP_INSIDE
ip link set lo up
# getaddrinfo(AI_ADDRCONFIG), which Slurm uses, fails if 127.0.0.1 is the only address.
ip addr add 127.0.0.2/8 dev lo
hostname localhost

mkdir -p "$1"; D=$(cd "$1" && pwd); shift
NODES="n1 n2 n3 n4"
mkdir -p "$D/state" "$D/dev"
for n in $NODES; do mkdir -p "$D/spool/$n"; done
export SLURM_CONF=$D/slurm.conf

# Node names resolve to loopback, in this mount namespace only.
echo "127.0.0.1 localhost $NODES" > "$D/hosts"
mount --bind "$D/hosts" /etc/hosts

# Keep both MPI libraries on loopback, and let Open MPI run as root on few cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
export UCX_TLS=self,sm,tcp UCX_NET_DEVICES=lo HYDRA_LAUNCHER=fork

pids=()
# shellcheck disable=SC2317 # The trap calls it.
stop() {
    trap - EXIT
    if kill -0 "${ctld:-}" 2>/dev/null; then
        timeout 5 scancel --user=root 2>/dev/null || true
        for _ in $(seq 25); do
            [ -z "$(timeout 2 squeue -h 2>/dev/null)" ] && break
            sleep 0.2
        done
    fi
    for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
        kill "${pids[i]}" 2>/dev/null || true
        wait "${pids[i]}" 2>/dev/null || true
    done
}
trap stop EXIT
trap 'exit 130' INT TERM

# Declare the real CPU layout, so that --cpu-bind masks are meaningful.
HW=$(slurmd -C | head -1 | grep -oE '(CPUs|Boards|SocketsPerBoard|CoresPerSocket|ThreadsPerCore)=[0-9]+' | xargs)

cat > "$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$D/munge.sock
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool/%n
TmpFS=$D/spool/%n
SlurmctldPidFile=$D/slurmctld.pid
SlurmdPidFile=$D/slurmd-%n.pid
SlurmctldLogFile=$D/slurmctld.log
SlurmdLogFile=$D/slurmd-%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
TopologyPlugin=topology/tree
MpiDefault=none
ReturnToService=2
SlurmdTimeout=0
GresTypes=gpu
NodeName=n[1-4] Port=[17001-17004] $HW Gres=gpu:4
PartitionName=live Nodes=n[1-4] Default=YES State=UP
CONF
echo "${EXTRA_CONF:-}" >> "$SLURM_CONF"

# Slurm sets the *_VISIBLE_DEVICES variables only for GPUs that have a File=.
# These stand-ins are copies of the null device.
for i in 0 1 2 3; do [ -e "$D/dev/gpu$i" ] || mknod "$D/dev/gpu$i" c 1 3; done
echo "NodeName=n[1-4] Name=gpu File=$D/dev/gpu[0-3]" > "$D/gres.conf"

if [ -n "${TOPOLOGY_CONF:-}" ]; then
    cp "$TOPOLOGY_CONF" "$D/topology.conf"
else
    printf '%s\n' 'SwitchName=leaf0 Nodes=n[1-2]' 'SwitchName=leaf1 Nodes=n[3-4]' \
        'SwitchName=spine Switches=leaf[0-1]' > "$D/topology.conf"
fi

(umask 077; head -c 128 /dev/urandom > "$D/munge.key")
munged --foreground --force --key-file="$D/munge.key" --socket="$D/munge.sock" \
    --pid-file="$D/munged.pid" --seed-file="$D/munged.seed" > "$D/munged.log" 2>&1 &
pids+=($!)
for _ in $(seq 50); do [ -S "$D/munge.sock" ] && break; sleep 0.1; done

slurmctld -D -c > "$D/slurmctld.out" 2>&1 &
ctld=$!; pids+=("$ctld")
for n in $NODES; do
    # Each node gets its own host name; Open MPI's shared-memory files clash otherwise.
    # shellcheck disable=SC2016 # The inner shell expands $1.
    unshare --uts sh -c 'hostname "$1" && exec slurmd -D -c -N "$1"' sh "$n" \
        > "$D/slurmd-$n.out" 2>&1 &
    pids+=($!)
done

for _ in $(seq 300); do
    kill -0 "$ctld" 2>/dev/null || break
    if [ "$(timeout 2 sinfo -h -p live -o '%t %D' 2>/dev/null)" = "idle 4" ]; then
        "$@"
        exit
    fi
    sleep 0.2
done
echo "Slurm did not come up; the end of its logs:" >&2
tail -n 5 "$D/slurmctld.out" "$D/slurmd-n1.out" >&2
exit 1
