#!/usr/bin/env bash
# Writes to standard output an OCI archive of a one-layer image. CONFIG is the JSON of its entry point, user and so on.
#   oci-archive.sh ROOT_FOLDER NAME:TAG CONFIG
set -euo pipefail
# shellcheck source=deploy/package/common.sh
source "$(dirname "$0")/common.sh"

(($# == 3)) || die "usage: oci-archive.sh ROOT_FOLDER NAME:TAG CONFIG"
root=$1 name=$2 settings=$3
types=application/vnd.oci.image
platform="\"architecture\":\"$(architecture)\",\"os\":\"linux\""

digest() { sha256sum "$1" | cut -c1-64; }

# Stores its input, and prints the fields of its descriptor.
blob() { # MEDIA_TYPE
  local sum
  cat >"$work/blob"
  sum=$(digest "$work/blob")
  printf '"mediaType":"%s","digest":"sha256:%s","size":%s' "$1" "$sum" "$(stat -c%s "$work/blob")"
  mv "$work/blob" "$work/blobs/sha256/$sum"
}

mkdir -p "$work/blobs/sha256"
stable_tar "$root" . >"$work/layer"
layer=$(stable_gzip <"$work/layer" | blob $types.layer.v1.tar+gzip)
config=$(blob $types.config.v1+json <<END
{$platform,"config":$settings,"rootfs":{"type":"layers","diff_ids":["sha256:$(digest "$work/layer")"]}}
END
)
manifest=$(blob $types.manifest.v1+json <<END
{"schemaVersion":2,"mediaType":"$types.manifest.v1+json","config":{$config},"layers":[{$layer}]}
END
)
cat >"$work/index.json" <<END
{"schemaVersion":2,"mediaType":"$types.index.v1+json","manifests":[{$manifest,"platform":{$platform},
 "annotations":{"io.containerd.image.name":"$name","org.opencontainers.image.ref.name":"${name##*:}"}}]}
END
echo '{"imageLayoutVersion":"1.0.0"}' >"$work/oci-layout"
stable_tar "$work" oci-layout index.json blobs
