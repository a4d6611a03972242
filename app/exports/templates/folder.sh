((BASH_VERSINFO[0] >= 4)) || { echo "submit.sh: this needs bash 4 or later" >&2; exit 1; }
RUNPLAN_DIR=$(CDPATH= cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd) || exit 1
export RUNPLAN_DIR
mkdir -p "$RUNPLAN_DIR/logs" "$RUNPLAN_DIR/state" || exit 1

# Two copies at once would each start the same jobs. A link is a lock on any file system.
lock=$RUNPLAN_DIR/state/lock
holder=$(readlink "$lock")
[[ $holder == "$HOSTNAME "* ]] && ! kill -0 "${holder#* }" 2>/dev/null && rm -f "$lock"
if ! ln -sn "$HOSTNAME $$" "$lock" 2>/dev/null; then
  echo "submit.sh: it is already running (host and process: $holder); if not, delete $lock" >&2
  exit 1
fi
trap 'rm -f "$lock"' EXIT
