#!/bin/bash
<% for option in options %>
#SBATCH <{ option }>
<% endfor %>
<{ mark }>
set -o pipefail
<% for name, command in commands.items() %>

<% if command %>
runplan_run<{ loop.index if shared else "" }>() (
trap 'exit 143' TERM
<% if "\n" in command %>
set -e
<% endif %>
<{ command }>
)
<% else %>
runplan_run<{ loop.index if shared else "" }>() {
  echo "runplan: <{ name }> has no command: give its experiment one, then plan and export again" >&2
  return 1
}
<% endif %>
<% endfor %>

<% if slurm and previous %>
# Slurm starts this job however the one before it ended. Only success or its time limit will do.
previous_ended_well() {
  local id state
  id=$(awk '$1 == "<{ previous }>" { id = $2 } END { print id }' "$RUNPLAN_DIR/submitted.txt")
  [[ $id ]] || return 0
  state=$(squeue -h -t all -j "$id" -o %T 2>/dev/null | tail -n 1)
  [[ $state == [A-Z]*[A-Z] ]] || state=$(sacct -nPX -j "$id" -o State 2>/dev/null | tail -n 1)
  case $state in
    COMPLETED | TIMEOUT) return 0 ;;
    FAILED | CANCELLED* | OUT_OF_MEMORY | NODE_FAIL | PREEMPTED | BOOT_FAIL | DEADLINE) return 1 ;;
    *) [[ -e $RUNPLAN_DIR/state/$id.done || -e $RUNPLAN_DIR/state/$id.stopped ]] ;;
  esac
}
if [[ $RUNPLAN_DIR ]] && ! previous_ended_well; then
  echo "runplan: not run, because <{ previous }> failed" >&2
  : >"$RUNPLAN_DIR/state/$SLURM_JOB_ID.skipped"
  scancel "$SLURM_JOB_ID" && sleep 30
  exit 1
fi

<% endif %>
<% if shared %>
# These runs share one GPU. Each has a name of its own, so that a ledger tells which succeeded.
<% if slurm %>
runplan_start() { srun --overlap --nodes=1 --ntasks=1 --export=ALL --job-name="$1" bash -o pipefail -c "$2"; }
<% else %>
runplan_start() {
  "$2"
  (($? == 0)) || return
  [[ ! $RUNPLAN_DIR ]] || echo "$1" >>"$RUNPLAN_DIR/state/<{ job.id }>.runs"
}
<% endif %>
runplan_run() {
  local pid pids=() status=0
<% for name in commands %>
<% if slurm %>
  export -f runplan_run<{ loop.index }>
<% endif %>
  runplan_start <{ name }> runplan_run<{ loop.index }> & pids+=($!)
<% endfor %>
  for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
  return $status
}

<% endif %>
<% if stop_after %>
runplan_stop() {
  kill -TERM -- "-$child" 2>/dev/null
  for _ in {1..100}; do kill -0 -- "-$child" 2>/dev/null || return 0; sleep 0.2; done
  kill -KILL -- "-$child" 2>/dev/null
}
set -m  # A process group of its own lets a stop reach all that the command starts.
runplan_run </dev/null &
child=$!
set +m
trap 'runplan_stop; exit 143' TERM INT
while kill -0 "$child" 2>/dev/null && ((SECONDS < <{ stop_after }>)); do
  sleep "$((SECONDS < 2 ? 0 : 1)).05"
done
if kill -0 "$child" 2>/dev/null; then
  runplan_stop
<% if job.smoke %>
  echo "runplan: the smoke test has not failed by its time, so it passes"
<% else %>
  echo "runplan: stopped as planned; the run's next job goes on from its checkpoint"
  [[ $RUNPLAN_DIR ]] && : >"$RUNPLAN_DIR/state/<{ job.id }>.stopped"
<% endif %>
else
  wait "$child" || exit
fi
<% else %>
<% if slurm %>
# Waits for the command, which thus has Slurm's grace time to save a checkpoint.
trap '[[ $RUNPLAN_DIR ]] && : >"$RUNPLAN_DIR/state/$SLURM_JOB_ID.stopped"; exit 143' TERM
<% endif %>
runplan_run
status=$?  # Not `|| exit`, which would turn off `set -e` in the command.
((status == 0)) || exit $status
<% endif %>
<% if slurm %>

# Slurm has no "so long after a job ends", so this job sets the start of those that wait for it.
if [[ $RUNPLAN_DIR ]]; then
  own=$RUNPLAN_DIR/state/$SLURM_JOB_ID
  date +%s >"$own.done"
  [[ -e $own.waits ]] && while read -r id seconds begin; do
    left=$((begin - $(date +%s)))
    scontrol update JobId="$id" StartTime="now+$((left > seconds ? left : seconds))"
  done <"$own.waits"
fi
<% endif %>
exit 0
