#!/usr/bin/env bash
# Builds the fuzzer, and runs the named targets or else all, one after another. `./dev fuzz` calls it.
# usage: run.sh FOLDER [SECONDS [TARGET...]]
set -euo pipefail

work=$1 seconds=${2:-30} targets=("${@:3}")
here=$(dirname "${BASH_SOURCE[0]}")
if ! [[ $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: ./dev fuzz [SECONDS [TARGET...]]" >&2
  exit 2
fi
if ! command -v c++ >/dev/null; then
  echo "dev: libFuzzer needs a C++ compiler as \`c++\`, such as Debian's g++" >&2
  exit 2
fi

# The same versions as the product's.
cp "$here/../../Cargo.lock" "$here/"
# With a target named, build scripts and macros are left without these flags.
triple=$(rustc --print host-tuple)
flags=(-Clinker=c++ -Cpasses=sancov-module)
for option in level=4 inline-8bit-counters pc-table trace-compares; do
  flags+=("-Cllvm-args=-sanitizer-coverage-$option")
done
RUSTFLAGS=${flags[*]} cargo build --manifest-path "$here/Cargo.toml" --target "$triple" --target-dir "$work"
fuzzer=$work/$triple/debug/holdfast-fuzz

((${#targets[@]})) || mapfile -t targets < <("$fuzzer" 2>/dev/null)
status=0
for target in "${targets[@]}"; do
  log=$work/$target.log
  if HOLDFAST_FUZZ_TARGET=$target HOLDFAST_FUZZ_CORPUS=$work/corpus/$target nice -n 19 "$fuzzer" \
    -max_total_time="$seconds" -max_len=4096 -timeout=60 -artifact_prefix="$work/$target-" \
    "$work/corpus/$target" >"$log" 2>&1; then
    echo "$target: $(tail -n 1 "$log")"
  else
    status=1
    echo "$target: FAILED; see $log"
    grep -A 1 -E 'panicked at|ERROR:|Test unit written' "$log" || tail -n 1 "$log"
  fi
done
exit $status
