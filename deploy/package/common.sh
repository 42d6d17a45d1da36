# shellcheck shell=bash
# What the packaging scripts share. Sourcing it makes the folder $work, which is removed on exit.

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() { echo "${0##*/}: $*" >&2; exit 1; }

# The same files give the same bytes, whoever packs them and whenever.
stable_tar() { # FOLDER MEMBER...
  tar --create --format=gnu --sort=name --mtime="@${SOURCE_DATE_EPOCH:-0}" --owner=0 --group=0 --numeric-owner \
    --directory "$@"
}

stable_gzip() { gzip --no-name "-${GZIP_LEVEL:-6}"; }

version_of() { "$1" --version | cut -d' ' -f2; }

architecture() {
  case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) die "$(uname -m) is not supported" ;;
  esac
}

# Takes out what the umask of a checkout or a package left.
tidy_modes() { chmod -R u+w,go-w,a+rX,g-s "$1"; }

# The toolchain's linker makes a binary look for its libraries in the toolchain first.
install_portable() { # BINARY DESTINATION
  install -D "$1" "$2"
  patchelf --remove-rpath "$2"
}
