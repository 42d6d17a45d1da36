#!/usr/bin/env bash
# A one-node cluster that runs real pods: control-plane.sh, scheduler, containerd, kubelet, kube-proxy.
#   node.sh check              fail, saying why, if this machine cannot run it
#   node.sh up DIR             start it in a new or empty DIR; prints the admin kubeconfig's path
#   node.sh exec DIR CMD...    run CMD in the cluster's namespaces, with KUBECONFIG set
#   node.sh down DIR           stop it and remove its cgroups; DIR is left for the caller to remove
# Everything runs in its own network, mount, pid, uts, ipc and cgroup namespaces, so ending one
# process takes every pod, mount, link and firewall rule with it.
# Needs root, cgroup v1, the Kubernetes programs on PATH, and Debian's containerd, runc, iptables,
# iproute2, busybox-static and containernetworking-plugins (in CNI_PATH, default /usr/lib/cni).
# It has one image, localhost/busybox:1. DIR and the programs must not be under /run, /var/lib or /var/log.
set -euo pipefail

self=$(realpath "$0")
address=10.244.0.1
cni=${CNI_PATH:-/usr/lib/cni}
namespaces=(--net --mount --pid --uts --ipc --cgroup --kill-child --mount-proc)
hierarchies=(cpu cpuacct cpuset memory devices freezer blkio pids name=systemd)

die() { echo "node.sh: $*" >&2; exit 1; }
alive() { [[ -f $dir/unshare.pid ]] && grep -qsaF "$dir" "/proc/$(<"$dir/unshare.pid")/cmdline"; }
start() { "$@" >"$dir/$1.log" 2>&1 & }
await() {
  local deadline=$((SECONDS + 45))
  until "$@" >/dev/null 2>&1; do ((SECONDS < deadline)) || die "timed out: $*"; sleep 0.2; done
}

check() {
  local h program
  ((EUID == 0)) || die "needs root"
  for h in "${hierarchies[@]}"; do
    grep -q "^[0-9]*:$h:" /proc/self/cgroup || die "needs cgroup v1, with $h mounted by itself"
    [[ -w /sys/fs/cgroup/${h#name=} ]] || die "needs to write in /sys/fs/cgroup/${h#name=}"
  done
  for program in kubelet containerd ctr runc iptables ip busybox unshare nsenter "$cni/bridge"; do
    command -v "$program" >/dev/null || die "needs $program"
  done
  unshare "${namespaces[@]}" true || die "needs the right to make namespaces"
}

load_busybox() {
  local root=$dir/busybox applet
  mkdir -p "$root/bin"
  cp "$(command -v busybox)" "$root/bin/busybox"
  for applet in $(busybox --list); do [[ $applet == busybox ]] || ln -s busybox "$root/bin/$applet"; done
  "${self%/*}/../deploy/package/oci-archive.sh" "$root" localhost/busybox:1 \
    '{"Env":["PATH=/bin"],"Cmd":["sleep","inf"]}' >"$dir/busybox.tar"
  await ctr -n k8s.io images import "$dir/busybox.tar"
}

inside() { # Process 1 of the new namespaces.
  (($$ == 1)) || die "inside is for node.sh's own use"
  local path h setting
  hostname node
  ip link set lo up
  ip link add cni0 type bridge
  ip addr add $address/24 dev cni0
  ip link set cni0 up promisc on
  ip route add 10.96.0.0/16 dev cni0

  # These programs have paths under here built in.
  for path in /var/lib /var/log; do mkdir -p "$dir$path" && mount --bind "$dir$path" $path; done
  mount -t tmpfs tmpfs /run
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for h in "${hierarchies[@]}"; do mount --mkdir -t cgroup -o "$h" cgroup "/sys/fs/cgroup/${h#name=}"; done
  # The kubelet would set these for the whole machine. Show it the values it wants instead.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    path=$(mktemp -p /run)
    echo "${setting#*=}" >"$path"
    mount --bind "$path" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /

  mkdir "$dir/cni"
  cat >"$dir/cni/10-bridge.conflist" <<END
{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"bridge","bridge":"cni0","isDefaultGateway":true,
 "ipam":{"type":"host-local","subnet":"10.244.0.0/24"}}]}
END
  cat >"$dir/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:1"
restrict_oom_score_adj = true # lowering the score needs CAP_SYS_RESOURCE
disable_apparmor = true
cni = { bin_dir = "$cni", conf_dir = "$dir/cni" }
END
  cat >"$dir/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $address
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
protectKernelDefaults: true
oomScoreAdj: 0
failSwapOn: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
END
  start containerd --config "$dir/containerd.toml"
  load_busybox
  KUBECONFIG=$(CP_ADDRESS=$address CP_CONTROLLERS='*' \
    CP_APISERVER_FLAGS="--kubelet-preferred-address-types=InternalIP ${CP_APISERVER_FLAGS:-}" \
    "${self%/*}/control-plane.sh" up "$dir/control-plane")
  export KUBECONFIG HOME=$dir
  local system=--kubeconfig=$dir/control-plane/kcm.kubeconfig # this user is left out of the audit log
  start kube-scheduler "$system" --leader-elect=false --secure-port=0
  start kubelet "$system" --config="$dir/kubelet.yaml" --node-ip=$address
  await kubectl get node node
  start kube-proxy "$system" --cluster-cidr=10.244.0.0/24 --oom-score-adj=0 --conntrack-max-per-core=0 \
    --healthz-bind-address=127.0.0.1:10256
  kubectl wait --for=condition=Ready node/node --timeout=60s
  await iptables -t nat -S KUBE-SERVICES
  touch "$dir/ready"
  wait
}

up() {
  local h parent group
  check
  [[ -z $(ls -A "$dir") ]] || die "$dir is not empty"
  trap down EXIT
  # Beneath the caller's own cgroups, so that the caller's limits go on applying to the pods.
  for h in "${hierarchies[@]}"; do
    parent=/sys/fs/cgroup/${h#name=}$(sed -nE "s/^[0-9]+:$h://p" /proc/self/cgroup)
    group=${parent%/}/k8s-node-$$
    mkdir "$group"
    echo "$group" >>"$dir/cgroups"
    if [[ $h == cpuset ]]; then cp "$parent"/cpuset.{cpus,mems} "$group"; fi
  done
  (
    while read -r group; do echo $BASHPID >"$group/cgroup.procs"; done <"$dir/cgroups"
    exec unshare "${namespaces[@]}" "$self" inside "$dir"
  ) </dev/null >"$dir/node.log" 2>&1 &
  echo $! >"$dir/unshare.pid"
  until [[ -f $dir/ready ]]; do
    sleep 0.2
    alive || { tail "$dir/node.log" >&2; die "failed to start; see the logs in $dir"; }
  done
  trap - EXIT
  echo "$dir/control-plane/kubeconfig"
}

down() {
  local group
  if alive; then kill -KILL "$(<"$dir/unshare.pid")"; fi
  [[ -f $dir/cgroups ]] || return 0
  while read -r group; do
    [[ ! -d $group ]] || await find "$group" -depth -type d -delete
  done <"$dir/cgroups"
  rm -f "$dir"/{cgroups,ready,unshare.pid}
}

if [[ $* == check ]]; then check; exit; fi
[[ $# -ge 2 ]] || die "usage: node.sh check, node.sh up|down DIR, or node.sh exec DIR CMD..."
dir=$(realpath -m "$2")
case $1 in
  up) mkdir -p "$dir"; up ;;
  down | inside) "$1" ;;
  exec)
    alive || die "no cluster is running in $dir"
    pid=$(<"$dir/unshare.pid")
    export KUBECONFIG=$dir/control-plane/kubeconfig KUBECACHEDIR=$dir/kubectl-cache
    exec nsenter --target "$pid" --net --mount --pid="/proc/$pid/ns/pid_for_children" "${@:3}"
    ;;
  *) die "unknown command: $1" ;;
esac
