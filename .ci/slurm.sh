# A real Slurm of one node, on loopback, for tests/generator/run/test_slurm.py. From bash:
#
#     source .ci/slurm.sh
#     trap stop_slurm EXIT
#     start_slurm        # installs Slurm if it is absent, and exports SLURM_CONF
#
# It has its own key, ports and state, and touches no other Slurm on the machine.

_slurm_folder=
_slurm_pids=()

_install_slurm() {
    local program as_root=()
    for program in munged slurmctld slurmd sbatch; do
        if ! command -v "$program" >/dev/null; then
            [ "$(id -u)" = 0 ] || as_root=(sudo -n)
            "${as_root[@]}" apt-get update -qq || return
            "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
                --no-install-recommends munge slurmctld slurmd slurm-client >/dev/null
            return
        fi
    done
}

_two_free_ports() {
    python3 -c '
import socket
with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
    print(a.getsockname()[1], b.getsockname()[1])'
}

# Try a command five times a second, for up to a minute.
_eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || return 1
        sleep 0.2
    done
}

_node_is_idle() { [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; }
_queue_is_empty() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }

_start_daemon() {
    "$@" </dev/null >"$_slurm_folder/$1.log" 2>&1 &
    _slurm_pids=("$!" "${_slurm_pids[@]}")  # stopped in reverse order
}

start_slurm() {
    local PATH="$PATH:/usr/sbin" host user folder controller_port node_port
    _install_slurm || return
    host=$(hostname -s) user=$(id -un)
    read -r controller_port node_port < <(_two_free_ports) || return
    folder=$(mktemp -d) || return
    _slurm_folder=$folder
    chmod 755 "$folder"
    mkdir "$folder/state" "$folder/spool"
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    export SLURM_CONF=$folder/slurm.conf
    cat >"$SLURM_CONF" <<EOF
ClusterName=transbound-test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
SlurmUser=$user
SlurmdUser=$user
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$folder/munge.sock
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=debug Nodes=ALL Default=YES State=UP
EOF
    _start_daemon munged --foreground --key-file="$folder/munge.key" \
        --socket="$folder/munge.sock" --pid-file="$folder/munged.pid" --seed-file="$folder/seed"
    if _eventually test -S "$folder/munge.sock"; then
        _start_daemon slurmctld -D
        _start_daemon slurmd -D
        _eventually _node_is_idle && return
    fi
    echo "Slurm did not start:" >&2
    tail -n 20 "$folder"/*.log >&2
    stop_slurm
    return 1
}

stop_slurm() {
    local pid
    [ -n "$_slurm_folder" ] || return 0
    if SLURM_CONF=$_slurm_folder/slurm.conf scancel --partition=debug 2>/dev/null; then
        SLURM_CONF=$_slurm_folder/slurm.conf _eventually _queue_is_empty || true
    fi
    for pid in "${_slurm_pids[@]}"; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
    rm -rf "$_slurm_folder"
    _slurm_folder= _slurm_pids=()
    unset SLURM_CONF
}
