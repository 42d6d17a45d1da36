#!/usr/bin/env bash
# Packs the image into FOLDER, as an OCI archive, and prints its path. Needs no daemon and no root.
#   image.sh BINARY FOLDER
# All that goes in besides BINARY comes from the tools that `./dev` installs, and nothing from this machine's system.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=deploy/package/common.sh
source "$here/common.sh"

(($# == 2)) || die "usage: image.sh BINARY FOLDER"
tools=$(realpath "$here/../../.dev/env")
glibc=$tools/$(uname -m)-conda-linux-gnu/sysroot/lib64
root=$work/root user=65532
version=$(version_of "$1")

# Copies a file of the tools, and its package's licences into a folder that names the package's version.
add() { # FILE PATH_IN_IMAGE
  local file record package licences
  file=$(realpath "$1")
  install -D --mode="$(stat -c%a "$file")" "$file" "$root$2"
  record=$(grep -lF "\"${file#"$tools"/}\"" "$tools"/conda-meta/*.json | head -n 1)
  package=$(sed -nE 's/.*"extracted_package_dir": "(.*)".*/\1/p' "$record")
  licences=$root/usr/share/licenses/$(basename "$record" .json)
  [[ -d $package ]] || die "$package is gone from the package cache; remove .dev/env and run this again"
  mkdir -p "$licences"
  [[ ! -d $package/info/licenses ]] || cp -rT "$package/info/licenses" "$licences"
}

add_libraries_of() { # FILE
  local library folder
  for library in $(patchelf --print-needed "$1"); do
    [[ ! -e $root/usr/lib64/$library ]] || continue
    folder=$glibc
    [[ -e $folder/$library ]] || folder=$tools/lib
    [[ -e $folder/$library ]] || die "$1 needs $library, which the tools lack"
    add "$folder/$library" "/usr/lib64/$library"
    add_libraries_of "$folder/$library"
  done
}

install_portable "$1" "$root/usr/bin/holdfast"
add "$tools/bin/ssh" /usr/bin/ssh
add "$tools/ssl/cacert.pem" /etc/ssl/certs/ca-certificates.crt
add_libraries_of "$root/usr/bin/holdfast"
add_libraries_of "$root/usr/bin/ssh"
# The loader is in one of these, by architecture.
ln -s usr/lib64 "$root/lib64"
ln -s usr/lib64 "$root/lib"

mkdir -p "$root"/{home/holdfast/.ssh,var/cache/holdfast}
echo "holdfast:x:$user:$user::/home/holdfast:/sbin/nologin" >"$root/etc/passwd"
echo "holdfast:x:$user:" >"$root/etc/group"
printf '%s\n' 'passwd: files' 'group: files' 'hosts: files dns' >"$root/etc/nsswitch.conf"
tidy_modes "$root"
chmod 1777 "$root/var/cache/holdfast"

settings=$(cat <<END
{"User":"$user:$user","Entrypoint":["/usr/bin/holdfast"],"Cmd":["controller"],
 "Env":["PATH=/usr/bin","HOLDFAST_CACHE_DIR=/var/cache/holdfast"],
 "Labels":{"org.opencontainers.image.title":"Holdfast","org.opencontainers.image.version":"$version"}}
END
)
archive=$2/holdfast-$version-linux-$(architecture).oci.tar
mkdir -p "$2"
"$here/oci-archive.sh" "$root" "localhost/holdfast:$version" "$settings" >"$archive"
echo "$archive"
