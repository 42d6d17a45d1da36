#!/usr/bin/env bash
# Shows Holdfast at work on a throwaway control plane. Run it with `./dev demo`.
set -euo pipefail

# A script that is started in the background inherits an ignored SIGINT, which bash then refuses to trap.
[[ -z $(trap -p INT) ]] || exec env --default-signal=INT "$0" "$@"

holdfast=$(realpath "$1")
control_plane=$(dirname "$(realpath "$0")")/control-plane.sh
dir=$(mktemp -d -t holdfast-demo.XXXXXX)
repo=$dir/repo

# Nothing of the user's is read or written.
export KUBECONFIG=$dir/cluster/kubeconfig KUBECACHEDIR=$dir/kubectl HOLDFAST_CACHE_DIR=$dir/cache
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 NO_PROXY=127.0.0.1 no_proxy=127.0.0.1
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

clean_up() {
  trap '' INT TERM HUP PIPE
  if [[ -n ${controller:-} ]]; then
    kill "$controller" 2>/dev/null || true
    wait "$controller" || true
  fi
  "$control_plane" down "$dir/cluster"
  rm -rf "$dir"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP PIPE

step() { printf '\n%s\n' "$*"; }
say() { printf '   %s\n' "$*" | fold -s -w 110 | sed '2,$s/^/      /'; }
status() { kubectl get hfapp shop -n holdfast-system -o "jsonpath=$1"; }
ready() { status "{.status.conditions[?(@.type==\"Ready\")].$1}"; }
objects() { kubectl get deployments,services,configmaps -n shop -o name | sed 's/\.apps//' | xargs; }

commit() {
  git -C "$repo" add --all
  git -C "$repo" -c user.name=demo -c user.email=demo@example.com commit --quiet --message "$1"
}

# Waits until the controller has seen the last commit and has come to REASON, then shows what it says.
await() { # REASON
  local deadline=$((SECONDS + 120)) head
  head=$(git -C "$repo" rev-parse HEAD)
  until [[ $(status '{.status.sync.revision} {.status.conditions[?(@.type=="Ready")].reason}') == "$head $1" ]]; do
    if ((SECONDS > deadline)) || ! kill -0 "$controller" 2>/dev/null; then
      echo "demo: the Application did not come to $1. The controller's log ends:" >&2
      tail -n 20 "$dir/controller.log" >&2
      exit 1
    fi
    sleep 0.2
  done
  local message
  message=$(ready message)
  say "Holdfast:   $1${message:+: $message}"
  say "In cluster: $(objects)"
}

write_shop() {
  mkdir -p "$repo/shop"
  # No replicas, because this control plane has no node to run them on.
  cat >"$repo/shop/web.yaml" <<'END'
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ${REPLICAS}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "nginx:1.29"}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
END
  for name in settings banner; do
    cat >"$repo/shop/$name.yaml" <<END
apiVersion: v1
kind: ConfigMap
metadata: {name: $name}
data:
  cluster: \${CLUSTER}
END
  done
}

echo "Starting a real Kubernetes control plane, a git repository and the controller, all in $dir"
"$control_plane" up "$dir/cluster" >/dev/null
kubectl create namespace holdfast-system >/dev/null
"$holdfast" crds | kubectl apply --server-side -f - >/dev/null
kubectl wait --for condition=Established crd --all >/dev/null
"$holdfast" controller 2>"$dir/controller.log" &
controller=$!
git init --quiet --initial-branch=main "$repo"

step "1. A commit adds four objects. The envsubst plugin renders them in its sandbox, and they are synced."
write_shop
commit "Add the shop"
kubectl apply -f - >/dev/null <<END
apiVersion: holdfast.dev/v1alpha1
kind: Application
metadata: {name: shop, namespace: holdfast-system}
spec:
  source:
    repoURL: "$repo"
    path: shop
    plugins:
      - name: envsubst
        env: [{name: CLUSTER, value: demo}, {name: REPLICAS, value: "0"}]
  destination: {namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
  interval: 500ms
END
await Synced

step "2. A commit breaks one file. The render is refused, and the other files' objects are not taken for the whole."
echo "  oops: [" >>"$repo/shop/settings.yaml"
commit "Break a file"
await PluginError

step "3. A commit empties the folder. The empty render is refused, and nothing is pruned."
rm "$repo"/shop/*.yaml
echo "Back soon." >"$repo/shop/README.md"
commit "Empty the folder"
await EmptyRender

step "4. A commit leaves one object of four. That is valid but suspect, so it waits for a person's approval."
write_shop
rm "$repo"/shop/{web,settings}.yaml
commit "Restore too little"
await DeletionHeld

step "5. A commit restores the shop without its banner. That is a real removal, and it is pruned."
write_shop
rm "$repo/shop/banner.yaml"
commit "Remove the banner"
await Synced
say "Log:        $(grep -o 'deleted ConfigMap[^"]*' "$dir/controller.log")"

step "Done. Stopping the control plane and removing $dir"
