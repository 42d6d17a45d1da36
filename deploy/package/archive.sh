#!/usr/bin/env bash
# Packs the release archive into FOLDER and prints its path: the binary, the manifests and the documentation.
#   archive.sh BINARY FOLDER
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=deploy/package/common.sh
source "$here/common.sh"

(($# == 2)) || die "usage: archive.sh BINARY FOLDER"
name=holdfast-$(version_of "$1")-linux-$(architecture)

install_portable "$1" "$work/$name/holdfast"
cp -r "$here"/../../{README.md,CHANGELOG.md,docs,deploy} "$work/$name"
rm -r "$work/$name/deploy/package"
tidy_modes "$work/$name"
mkdir -p "$2"
stable_tar "$work" "$name" | stable_gzip >"$2/$name.tar.gz"
echo "$2/$name.tar.gz"
