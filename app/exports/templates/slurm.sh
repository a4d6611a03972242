#!/bin/bash
<{ mark }>
usage="usage: submit.sh [--dry-run] [--cancel] [--retry] [-- SBATCH_OPTION...]

Submits the plan's jobs that are not queued, running or done. It is safe to run
again. Run it from the folder that the commands expect to start in.

  --dry-run  only say what would be done
  --cancel   cancel the queued jobs that the plan no longer wants
  --retry    submit failed jobs again without a re-plan"

while (($#)); do
  case $1 in
    -n | --dry-run) dry_run=1 ;;
    --cancel) cancel=1 ;;
    --retry) retry=1 ;;
    -h | --help) echo "$usage"; exit 0 ;;
    --) shift; break ;;
    *) echo "$usage" >&2; exit 2 ;;
  esac
  shift
done
extra=("$@")
campaign=<{ campaign }>
export_id=<{ export_id }>
command -v sbatch >/dev/null || { echo "submit.sh: sbatch is not on the PATH" >&2; exit 1; }
<% include "folder.sh" %>

# These would beat the scripts' #SBATCH lines, or hide jobs from squeue.
unset SBATCH_{JOB_NAME,TIMELIMIT,GRES,GPUS,GPUS_PER_NODE,REQUEUE,NO_REQUEUE,WAIT,ARRAY_INX}
unset "${!SQUEUE_@}"
export SLURM_TIME_FORMAT=%s

# By Slurm's id:
declare -A state ended unrun comment job_name queued_in
# By job name:
declare -A last live id_of outcome wanted
# For the summary:
declare -A count listed
unwanted=()

note() { count[$1]=$((${count[$1]:-0} + 1)); ((${count[$1]} > 5)) || listed[$1]+=$'\n'"  $2"; }

is_live() {
  case ${state[$1]} in
    PENDING | RUNNING | SUSPENDED | STOPPED | CONFIGURING | COMPLETING) return 0 ;;
    REQUEUE* | RESIZING | RESV_DEL_HOLD | SIGNALING | STAGE_OUT) return 0 ;;
  esac
  return 1
}

# Slurm forgets an ended job and then takes a dependency on it as met, so this is kept fresh.
read_queue() {
  local rows id now end used text name
  read_at=$SECONDS
  rows=$(squeue -h -r -a -t all -u "$(id -un)" -o '%i|%T|%e|%M|%k|%j') || return 1
  for id in "${!queued_in[@]}"; do unset "state[$id]"; done
  queued_in=() in_queue=0
  while IFS='|' read -r id now end used text name; do
    [[ $id =~ ^[0-9][0-9_+]*$ && $now ]] || continue
    state[$id]=$now ended[$id]=$end comment[$id]=$text job_name[$id]=$name
    [[ $now/$used == CANCELLED/0:00 ]] && unrun[$id]=1
    is_live "$id" && queued_in[$id]=1 in_queue=$((in_queue + 1))
  done <<<"$rows"
  return 0
}

read_accounting() {
  local id now end used IFS=,
  while (($#)); do
    while IFS='|' read -r id now end used; do
      [[ $id =~ ^[0-9]+$ && $now ]] || continue
      state[$id]=${now%% *} ended[$id]=$end
      [[ ${now%% *}/$used == CANCELLED/0 ]] && unrun[$id]=1
    done < <(sacct -nPX -j "${*:1:500}" -o JobIDRaw,State,End,ElapsedRaw 2>/dev/null)
    shift $(($# < 500 ? $# : 500))
  done
}

# Sets `result` for a Slurm id: live, done, stopped, unrun, failed or unknown.
judge() {
  [[ ${state[$1]} ]] || read_accounting "$1"
  if [[ ${queued_in[$1]} ]]; then result=live
  elif [[ ${unrun[$1]} || -e $RUNPLAN_DIR/state/$1.skipped ]]; then result=unrun
  elif [[ ${state[$1]} == COMPLETED ]]; then result=done
  elif [[ ${state[$1]} == TIMEOUT ]]; then result=stopped
  elif [[ ${state[$1]} ]] && ! is_live "$1"; then result=failed
  elif [[ -e $RUNPLAN_DIR/state/$1.done ]]; then result=done
  elif [[ ${is_new[$1]} ]]; then result=live
  else result=unknown
  fi
}

# Slurm accepts a job whose limit is over its partition's, and then never starts it.
read_partitions() {
  local name time
  while IFS='|' read -r name time; do
    [[ $time =~ ^(([0-9]+)-)?(([0-9]+):)?([0-9]+):[0-9]+$ ]] || continue
    set -- "${BASH_REMATCH[@]}"
    longest[/${name%\*}]=$((10#0$3 * 1440 + 10#0$5 * 60 + 10#$6))
    [[ $name == *\* && ! $SBATCH_PARTITION ]] && longest[/]=${longest[/${name%\*}]}
  done < <(sinfo -h -a -o '%P|%l' 2>/dev/null)
}

look_around() {
  local name id rest forgotten=()
  [[ -e $journal ]] && while read -r name id rest; do
    [[ $id =~ ^[0-9]+$ ]] && last[$name]="$id $rest" ours[$id]=$name
  done <"$journal"
  if ! read_queue && [[ -s $journal || <{ has_facts }> == 1 ]]; then
    echo "submit.sh: squeue failed, so nothing was submitted" >&2
    exit 1
  fi
  while read -r id; do
    name=${job_name[$id]}
    [[ $name ]] || continue
    [[ ${comment[$id]} == "runplan:$campaign:"* || ${ours[$id]} == "$name" ]] || continue
    [[ ${live[$name]} ]] && drop "${live[$name]}" "it is queued twice"
    live[$name]=$id
  done < <(printf '%s\n' "${!queued_in[@]}" | grep . | sort -rn)
  for name in "${!last[@]}"; do
    [[ ${state[${last[$name]%% *}]} ]] || forgotten+=("${last[$name]%% *}")
  done
  read_accounting "${forgotten[@]}"
}

# Lists a job to cancel. It fails unless the job is now out of the way.
drop() {
  unwanted+=("$1")
  reasons+=$'\n'"  $1 ${job_name[$1]}: $2"
  [[ $cancel ]] && { [[ $dry_run ]] || scancel "$1"; } || return 1
  unset "queued_in[$1]"
  state[$1]=CANCELLED unrun[$1]=1 in_queue=$((in_queue - 1))
}

# A job that the plan has as running, under the Slurm id $2 if the ledger gave one.
running() {
  wanted[$1]=1
  [[ ${live[$1]} ]] && note queued
  id_of[$1]=${live[$1]:-${2:-${last[$1]%% *}}}
}

# A job whose result the plan has voided.
voided() {
  [[ ${live[$1]} == "$2" ]] || return 0
  if drop "$2" "its result is void"; then live[$1]=; else outcome[$1]=held wanted[$1]=1; fi
}

# A job that the plan has for later than this export reaches.
later() { wanted[$1]=1; }

# Sets `needs` and `begin` from the job's parents. It fails if one is failed or not submitted.
gather() {
  local parent id pair
  needs=() waiting_on=()
  for parent in $after $previous; do
    id=${id_of[$parent]} result=unknown
    [[ $id ]] && judge "$id"
    if [[ $result == live ]]; then
      [[ $parent == "$previous" ]] && needs+=("afterany:$id") || needs+=("afterok:$id")
    elif [[ $result != done && $result/$parent != "stopped/$previous" ]]; then
      obstacle=$parent
      return 1
    fi
  done
  for pair in $waits; do
    id=${id_of[${pair%:*}]}
    judge "$id"
    [[ $result == live ]] && waiting_on+=("$id ${pair#*:}")
    [[ $result == done && ${ended[$id]} =~ ^[0-9]+$ ]] && id=${ended[$id]} || id=$(date +%s)
    ((id + ${pair#*:} > begin)) && begin=$((id + ${pair#*:}))
  done
  for parent in $behind; do
    id=${id_of[$parent]}
    [[ $id ]] && judge "$id" && [[ $result == live ]] && needs+=("afterany:$id")
  done
  printf -v dependency '%s,' "${needs[@]}"
  dependency=${dependency%,}
  delay=0
  ((begin == 0)) || delay=$((begin - $(date +%s)))
  return 0
}

record() {
  local pair
  id_of[$name]=$1
  [[ $dry_run ]] && return
  echo "$name $1 $attempt $print $campaign $export_id" >>"$journal"
  for pair in "${waiting_on[@]}"; do
    echo "$1 ${pair#* } $begin" >>"$RUNPLAN_DIR/state/${pair% *}.waits"
  done
}

# Keeps a job that is in the queue if it still does what the plan wants. It fails if it is gone.
keep() {
  local id=${live[$name]} why parent was_print was_limit moved
  IFS=: read -r _ _ was_print was_limit <<<"${comment[$id]}"
  [[ ${last[$name]} == "$id $attempt "*" $export_id" ]] || moved=1
  if [[ ${state[$id]} != PENDING ]]; then
    waiting_on=() id_of[$name]=$id
    [[ $moved && ${state[$id]} == RUNNING ]] && record "$id"
    note queued
    return 0
  fi
  for parent in $after $previous $behind; do [[ ${is_new[${id_of[$parent]:-0}]} ]] && moved=1; done
  if [[ $was_limit =~ ^[0-9]+$ ]] && [[ $was_print != "$print" ]]; then
    why="its command, pool or size has changed"
  elif [[ $was_limit =~ ^[0-9]+$ ]] && ((was_limit < minutes)); then
    why="its time limit is too short"
  elif ! gather; then
    why="$obstacle must run first"
  elif [[ $moved && ! $dry_run ]] &&
    ! scontrol update JobId="$id" Dependency="$dependency" StartTime="now+$((delay > 0 ? delay : 0))"; then
    why="its place in the order has changed"
  fi
  if [[ ! $why ]]; then
    [[ $moved ]] && record "$id"
    id_of[$name]=$id
    note queued
  elif drop "$id" "$why"; then
    return 1
  else
    outcome[$name]=held
    note replace "$name"
  fi
}

# Whether this attempt has run already, for better or worse.
has_run() {
  local id was_attempt was_print was_campaign
  read -r id was_attempt was_print was_campaign _ <<<"${last[$name]}"
  [[ $id ]] && ((was_attempt >= attempt)) || return 1
  [[ $was_campaign == "$campaign" || $was_print == "$print" ]] || return 1
  judge "$id"
  if [[ $result == done || $result/$cut == stopped/1 ]]; then
    note done
  elif [[ $result == unrun || $retry || $was_print != "$print" ]]; then
    return 1
  else
    note failed "$name (job $id: ${state[$id]:-Slurm no longer knows it})"
  fi
  id_of[$name]=$id
}

submit() {
  local script=$RUNPLAN_DIR/jobs/$name.sh log=${RUNPLAN_DIR//%/%%}/logs/%x-%j.out reply
  # A backslash turns Slurm's patterns off.
  [[ $RUNPLAN_DIR == *\\* ]] && log=${RUNPLAN_DIR//\\/\\\\}/logs/$name.out
  local options=(--parsable --output="$log") most=${longest[/$partition]}
  if ((most && limit > most && minutes <= most)); then
    limit=$most options+=(--time="$most")
  elif ((most && limit > most)); then
    note overlong "$name (${minutes}m, over ${most}m)"
  fi
  options+=(--comment="runplan:$campaign:$print:$limit")
  [[ $dependency ]] && options+=(--dependency="$dependency" --kill-on-invalid-dep=yes)
  ((delay > 0)) && options+=(--begin="now+$delay")
  ((nice > 0)) && options+=(--nice="$nice")
  [[ ${SBATCH_EXPORT:-ALL} == ALL* ]] || options+=(--export="${SBATCH_EXPORT/#NONE/HOME},RUNPLAN_DIR")
  if [[ $dry_run ]]; then
    reply=$((900000000 + ${count[submitted]:-0}))
  elif ! reply=$(unset $sets; sbatch "${options[@]}" "${extra[@]}" "$script" 2>"$errors"); then
    outcome[$name]=held
    if grep -qi 'MaxSubmit\|SubmitJobsLimit' "$errors"; then
      full[$pool]=1 outcome[$name]=deferred
      note deferred
    else
      cat "$errors" >&2
      note rejected "$name"
      ((${count[rejected]} < 5)) || given_up=1
    fi
    return
  fi
  reply=${reply##*$'\n'} reply=${reply%%;*} reply=${reply##* }
  if [[ ! $reply =~ ^[0-9]+$ ]]; then
    echo "submit.sh: sbatch gave no job id for $name" >&2
    exit 1
  fi
  is_new[$reply]=1 queued_in[$reply]=1 state[$reply]=PENDING in_queue=$((in_queue + 1))
  record "$reply"
  note submitted
  [[ $dry_run ]] && echo "would submit $name" || echo "$reply $name"
}

job() {
  local name=$1 attempt=0 print minutes limit nice=0 cap=0 pool=0 begin=0 cut=0 runnable=1
  local after= previous= behind= waits= sets= partition= obstacle
  shift
  local "$@"
  wanted[$name]=1
  [[ $dry_run ]] || ((SECONDS - read_at < 2)) || read_queue
  if [[ ${outcome[$name]} ]]; then note replace "$name"; return; fi
  if [[ ${live[$name]} ]]; then
    judge "${live[$name]}"
    [[ $result == live ]] && keep && return
    [[ $result == unrun ]] || last[$name]="${live[$name]} $attempt $print $campaign"
  fi
  has_run && return
  outcome[$name]=held
  if ((!runnable)); then
    note commandless "$name"
  elif ! gather; then
    if [[ ${outcome[$obstacle]} == deferred ]]; then
      outcome[$name]=deferred
      note deferred
    else
      note blocked "$name (after $obstacle)"
    fi
  elif [[ $given_up || ${full[$pool]} ]] || ((cap && in_queue >= cap)); then
    full[$pool]=1 outcome[$name]=deferred
    note deferred
  else
    submit
  fi
}

say() { [[ ${count[$1]} ]] && echo "$2: ${count[$1]}.$3$4"; }
list() { say "$1" "$2" "$3" "${listed[$1]}" && ((${count[$1]} > 5)) && echo "  ..."; }

sum_up() {
  local name
  for name in "${!live[@]}"; do
    [[ ${live[$name]} && ! ${wanted[$name]} ]] || continue
    case ${state[${live[$name]}]} in
      PENDING) drop "${live[$name]}" "the plan no longer has it" ;;
      RUNNING) note unplanned "${live[$name]} $name" ;;
    esac
  done
  [[ $dry_run ]] && echo -n "Would submit" || echo -n "Submitted"
  echo ": ${count[submitted]:-0}."
  say queued "Already queued or running"
  say done "Done"
  say deferred "Not submitted yet" " Run this again once the queue has room."
  list failed "Failed" " Use 'runplan replan' and export again, or --retry."
  list blocked "Held back by a job that failed or was not submitted"
  list commandless "Not submitted, as their experiments have no command"
  list overlong "Longer than their partition allows" " Set the pool's max_time and re-plan."
  list unplanned "Running, but not in the plan" " Cancel them, or re-plan to count them."
  list rejected "Rejected by sbatch"
  say replace "To be replaced" " Cancel the old jobs, then run this again."
  if ((${#unwanted[@]})) && [[ $cancel && ! $dry_run ]]; then
    echo "Cancelled:$reasons"
  elif ((${#unwanted[@]})); then
    echo "To cancel:$reasons"
    echo "Run this again with --cancel, or: scancel ${unwanted[*]}"
  fi
  [[ ! ${count[rejected]} && ! ${count[commandless]} ]]
}

declare -A ours is_new full longest
journal=$RUNPLAN_DIR/submitted.txt errors=$RUNPLAN_DIR/state/sbatch-errors
read_partitions
look_around

<% for line in lines %>
<{ line }>
<% endfor %>

sum_up
