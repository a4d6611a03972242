#!/bin/bash
<{ mark }>
usage="usage: submit.sh [--dry-run] [--retry]

Runs the plan's jobs on this machine, in order, and returns when all have ended.
Jobs that are done are not run again. Run it from the folder that the commands
expect to start in. CUDA_VISIBLE_DEVICES says which GPUs it may hand out.

  --dry-run  only say what would be run
  --retry    run failed jobs again without a re-plan"

for argument; do
  case $argument in
    -n | --dry-run) dry_run=1 ;;
    --retry) retry=1 ;;
    -h | --help) echo "$usage"; exit 0 ;;
    *) echo "$usage" >&2; exit 2 ;;
  esac
done
campaign=<{ campaign }>
<% include "folder.sh" %>

ledger=$RUNPLAN_DIR/<{ ledger }>
[[ -e $ledger ]] || echo id,state,start,end >"$ledger"
IFS=, read -ra free <<<"${CUDA_VISIBLE_DEVICES:-<{ devices }>}"
devices=${#free[@]}

# By job name. An outcome is waiting, running, done, failed or skipped.
declare -A settings outcome ended pid_of held started
waiting=() failures=0 skips=0 finished=0

stamp() { date -u +%Y-%m-%dT%H:%M:%SZ; }
say() { echo "$(date +%H:%M:%S) $*"; }

# Takes the outcome from an earlier run of this script, if that was the same attempt.
recall() {
  local file=$RUNPLAN_DIR/state/$name.outcome was was_attempt was_print was_campaign end
  [[ -e $file ]] && read -r was was_attempt was_print was_campaign end <"$file" || return 1
  ((was_attempt >= attempt)) || return 1
  [[ $was_campaign == "$campaign" || $was_print == "$print" ]] || return 1
  [[ $was == done ]] || [[ ! $retry && $was_print == "$print" ]] || return 1
  outcome[$name]=$was ended[$name]=$end
}

# A job that the plan has as running.
running() {
  local name=$1 attempt=$2 print=
  recall || outcome[$name]=failed
}

job() {
  local name=$1 attempt=0 print gpus=0 runnable=1
  shift
  local "$@"
  printf -v "settings[$name]" '%q ' "$@"
  if recall; then
    [[ ${outcome[$name]} == done ]] && return
    say "$name failed earlier; use 'runplan replan' and export again, or --retry"
    failures=$((failures + 1))
  elif ((!runnable)); then
    skip "its experiment has no command"
  elif ((gpus > devices)); then
    skip "it needs $gpus GPUs and there are $devices"
  elif [[ $dry_run ]]; then
    echo "would run $name"
  else
    outcome[$name]=waiting waiting+=("$name")
  fi
}

skip() {
  outcome[$name]=skipped skips=$((skips + 1))
  say "skipped $name: $1"
}

# Starts the job if its turn has come. It fails while the job still waits.
try() {
  local name=$1 attempt print gpus=0 runnable begin=0 after= previous= behind= waits= runs= other
  eval "local ${settings[$name]}"
  for other in $after $previous; do
    case ${outcome[$other]} in
      done) ;;
      waiting | running) return 1 ;;
      *) skip "it comes after $other"; return 0 ;;
    esac
  done
  for other in $behind; do [[ ${outcome[$other]} == @(waiting|running) ]] && return 1; done
  for other in $waits; do ((now >= ${ended[${other%:*}]} + ${other#*:})) || return 1; done
  ((now >= begin && gpus <= ${#free[@]})) || return 1
  held[$name]=$(IFS=,; echo "${free[*]:0:gpus}")
  free=("${free[@]:gpus}")
  rm -f "$RUNPLAN_DIR/state/$name".{stopped,runs}
  outcome[$name]=running started[$name]=$(stamp)
  for other in ${runs:-$name}; do echo "$other,running,${started[$name]}," >>"$ledger"; done
  set -m  # A process group of its own lets an interrupt reach all that the job starts.
  CUDA_VISIBLE_DEVICES=${held[$name]} bash "$RUNPLAN_DIR/jobs/$name.sh" \
    </dev/null >>"$RUNPLAN_DIR/logs/$name.out" 2>&1 &
  pid_of[$name]=$!
  set +m
  say "started $name${held[$name]:+ on GPU ${held[$name]}}"
}

finish() {
  local name=$1 attempt=0 print runs= result=done state run back
  eval "local ${settings[$name]}"
  wait "${pid_of[$name]}" && [[ ! $interrupted ]] || result=failed
  for run in ${runs:-$name}; do
    state=$result
    [[ -e $RUNPLAN_DIR/state/$name.stopped ]] && state=timeout
    grep -qsxF -- "$run" "$RUNPLAN_DIR/state/$name.runs" && state=done
    echo "$run,$state,${started[$name]},$(stamp)" >>"$ledger"
  done
  outcome[$name]=$result ended[$name]=$(date +%s)
  [[ $interrupted ]] ||
    echo "$result $attempt $print $campaign ${ended[$name]}" >"$RUNPLAN_DIR/state/$name.outcome"
  IFS=, read -ra back <<<"${held[$name]}"
  free+=("${back[@]}") changed=1 pid_of[$name]=
  if [[ $result == done ]]; then
    finished=$((finished + 1))
    say "done    $name"
  else
    failures=$((failures + 1))
    say "FAILED  $name: see $RUNPLAN_DIR/logs/$name.out"
  fi
}

reap() {
  local name still=()
  for name in "${active[@]}"; do
    if kill -0 "${pid_of[$name]}" 2>/dev/null; then still+=("$name"); else finish "$name"; fi
  done
  active=("${still[@]}")
}

interrupt() {
  local name
  trap '' INT TERM HUP
  reap
  interrupted=1
  for name in "${active[@]}"; do kill -TERM -- "-${pid_of[$name]}" 2>/dev/null; done
  for name in "${active[@]}"; do finish "$name"; done
  echo "Interrupted. Run this again to go on."
  exit 130
}

run_all() {
  local name still
  active=() changed=1
  trap 'stopping=1' INT TERM HUP
  while ((${#waiting[@]} + ${#active[@]})); do
    [[ $stopping ]] && interrupt
    if [[ $changed ]] || ((SECONDS - looked >= 5)); then
      changed= looked=$SECONDS now=$(date +%s) still=()
      for name in "${waiting[@]}"; do
        try "$name" || still+=("$name")
        [[ ${outcome[$name]} == running ]] && active+=("$name")
      done
      waiting=("${still[@]}")
    fi
    sleep "$((SECONDS - looked < 2 ? 0 : 1)).03"
    reap
  done
}

<% for line in lines %>
<{ line }>
<% endfor %>

run_all
[[ $dry_run ]] || echo "Done: $finished. Failed: $failures. Skipped: $skips. The ledger is $ledger"
((failures + skips == 0))
