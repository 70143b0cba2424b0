#!/usr/bin/env bash
# Starts Slurm with a T4 node and an H100 node, and runs a script. The caller provides empty /etc/slurm and /run, and
# namespaces for the network and for processes, so that the daemons are private and end with the script.
# usage: slurm.sh SLURM-DIRECTORY SCRIPT
set -euo pipefail
slurm=$1/usr
libraries=$slurm/lib/x86_64-linux-gnu
mkdir -p /run/bin /run/state /run/spool-{t4,h100}
ip address add 127.0.0.2/8 dev lo # Slurm resolves no name on a machine whose only address is 127.0.0.1

# A daemon must run under its usual name.
for tool in srun sinfo scontrol slurmctld slurmd slurmstepd; do
    program=$(compgen -G "$slurm/bin/$tool" || echo "$slurm/sbin/$tool-wlm")
    # shellcheck disable=SC2016
    printf '#!/bin/bash\nLD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH exec -a %s %s "$@"\n' \
        "$libraries/slurm-wlm:$libraries" "$tool" "$program" >"/run/bin/$tool"
done
# This gives each node its simulated GPU.
cat >/run/bin/gpu-prolog <<'END'
#!/bin/sh
[ "$SLURMD_NODENAME" = t4 ] && echo export SIMGPU=7.5 || echo export SIMGPU=9.0
END
chmod +x /run/bin/*
export PATH=/run/bin:$PATH SLURM_TASK_PROLOG=/run/bin/gpu-prolog
mount --bind /run/bin /usr/sbin # where slurmd looks for slurmstepd

cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost
AuthType=auth/none
CredType=cred/none
PluginDir=$libraries/slurm-wlm
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
GresTypes=gpu
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=t4 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 Gres=gpu:1
NodeName=h100 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 Gres=gpu:1
PartitionName=gpu Nodes=t4,h100 State=UP
END
echo 'Name=gpu File=/dev/null' >/etc/slurm/gres.conf
echo 'CgroupPlugin=cgroup/v1' >/etc/slurm/cgroup.conf
slurmctld -D >/run/slurmctld.log 2>&1 &
for node in t4 h100; do
    slurmd -D -N $node >/run/slurmd-$node.log 2>&1 &
done
for _ in $(seq 300); do
    [ "$(sinfo -h -t idle -o %D 2>/dev/null)" != 2 ] || exec bash -c "$2"
    sleep 0.2
done
tail /run/*.log >&2
exit 1
