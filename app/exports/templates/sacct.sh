#!/bin/bash
<{ mark }>
# Prints a ledger for `runplan status` and `runplan replan`. Its arguments go to sacct.
set -o pipefail
export SLURM_TIME_FORMAT=%s
options=(-P --duplicates -o <{ fields }> "$@")

# The plan holds what happened before it was made.
days=$((($(date +%s) - <{ made }>) / 86400 + 2))
sacct -S "now-$((days > 2 ? days : 2))days" "${options[@]}" || exit

# A time window leaves out the jobs that still wait for another.
journal=$(dirname -- "$0")/submitted.txt
[[ -e $journal ]] || exit 0
awk '$5 == "<{ campaign }>" && !seen[$2]++ { printf "%s%s", $2, ++n % 500 ? "," : "\n" }' <"$journal" |
  while read -r ids || [[ $ids ]]; do sacct -n "${options[@]}" -j "${ids%,}" || exit; done
