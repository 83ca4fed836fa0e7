#!/usr/bin/env bash
# Runs a script against a slurmctld that has loaded nodes.conf, gres.conf and topology.conf from
# the current directory. Its nodes are powered-down cloud nodes, so none needs a slurmd.
#
#   slurm-load.sh SCRIPT
#
# With SLURM_ROOT, it and the script run in that root, which .ci/programs.sh unpacks, and see the
# current directory as /tmp. TOPOLOGY_PLUGIN is `tree` unless it is set.
#
# Needs root. All runs in namespaces of its own, with only `lo` and with stand-ins for GPUs.
set -euo pipefail
if [ -z "${SLURM_LOAD_INSIDE:-}" ]; then
    SLURM_LOAD_INSIDE=1 exec unshare --net --uts --mount bash "$0" "$@"
fi
if [ "$SLURM_LOAD_INSIDE" != root ]; then
    ip link set lo up
    # Slurm's address look-ups fail if 127.0.0.1 is the only address.
    ip addr add 127.0.0.2/8 dev lo
    hostname localhost
    if [ -n "${SLURM_ROOT:-}" ]; then
        [ -f "$SLURM_ROOT/packages" ] || { echo "no newer Slurm: run .ci/programs.sh" >&2; exit 1; }
        cp "$0" slurm-load.sh
        mount --bind . "$SLURM_ROOT/tmp"
        mount --rbind /dev "$SLURM_ROOT/dev"
        mount --rbind /proc "$SLURM_ROOT/proc"
        echo CgroupPlugin=disabled > cgroup.conf
        SLURM_LOAD_INSIDE=root exec chroot "$SLURM_ROOT" env --chdir=/tmp bash slurm-load.sh "$@"
    fi
fi
mkdir state spool dev
for gpu in $(seq 0 7); do mknod "dev/gpu$gpu" c 1 3; done

export SLURM_CONF=$PWD/slurm.conf
cat > "$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.sock
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmctldLogFile=$PWD/slurmctld.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
TopologyPlugin=topology/${TOPOLOGY_PLUGIN:-tree}
SlurmdParameters=config_overrides
PrivateData=cloud
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=600
NodeName=DEFAULT State=CLOUD
Include $PWD/nodes.conf
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

trap 'jobs -p | xargs kill; wait' EXIT
(umask 077 && head -c 128 /dev/urandom > munge.key)
munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.sock" \
    --pid-file="$PWD/munged.pid" --seed-file="$PWD/munged.seed" > munged.log 2>&1 &
for _ in $(seq 100); do [ -S munge.sock ] && break; sleep 0.1; done
slurmctld -D -c > slurmctld.out 2>&1 &
for _ in $(seq 200); do grep -q 'Running as primary' slurmctld.out && break; sleep 0.1; done
timeout 20 scontrol ping > /dev/null || { cat slurmctld.out >&2; exit 1; }
timeout 120 bash -euo pipefail -c "$1"
