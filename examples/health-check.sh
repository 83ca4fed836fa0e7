#!/bin/sh
# Drains this node if it is not as declared. For Slurm's HealthCheckProgram and Prolog, which take
# no arguments and set no PATH. An optional /etc/default/topoc sets the variables below.
set -u
PATH=/usr/local/bin:/usr/bin:/bin
topoc=topoc
declaration=/etc/topoc/cluster.kdl
# shellcheck source=/dev/null
[ ! -e /etc/default/topoc ] || . /etc/default/topoc

node=${SLURMD_NODENAME:-$(hostname -s)}
# Slurm ends a health check after 60 seconds.
reason=$("$topoc" verify "$declaration" --no-placement --reason --timeout 40)

# A declaration that does not compile, or states nothing, must not drain the whole cluster.
case $reason in '' | *verify::unseen*) exit 0 ;; esac

# Someone else's reason stays.
case $(sinfo --noheader --nodes="$node" --format=%E) in
    none* | topoc:*) scontrol update NodeName="$node" State=DRAIN Reason="$reason" ;;
esac
# A prolog that fails sends its job elsewhere.
exit 1
