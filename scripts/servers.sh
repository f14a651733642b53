# Shared by scripts/cluster and scripts/s3: background servers that keep their state in $dir.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYSPARK_PYTHON:-$root/.venv/bin/python}

usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2; exit 2; }
fail() { echo "$0: $*" >&2; exit 1; }

# free_ports N: ports below the range that outgoing connections use, so that none is taken
# while its server restarts.
free_ports() {
  "$python" -c '
import random, socket, sys
def free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0
print(*[port for port in random.sample(range(10000, 20000), 50) if free(port)][: int(sys.argv[1])])
' "$1"
}

# running NAME: the command line is checked too, since process IDs are reused.
running() {
  [[ -f $dir/$1.pid ]] && ps -ww -o args= -p "$(<"$dir/$1.pid")" | grep -qF "$dir"
}

# launch NAME COMMAND...: in a process group of its own, so that `halt` ends its children too.
launch() {
  local name=$1; shift
  running "$name" && return
  : >"$dir/$name.log"
  set -m
  "$@" >"$dir/$name.log" 2>&1 </dev/null &
  set +m
  echo $! >"$dir/$name.pid"
  disown
}

# await NAME COMMAND...: repeat the command until it succeeds.
await() {
  local name=$1 deadline=$((SECONDS + 120)); shift
  until "$@" 2>/dev/null; do
    kill -0 "$(<"$dir/$name.pid")" 2>/dev/null && ((SECONDS < deadline)) ||
      fail "$name did not start. See $dir/$name.log"
    sleep 0.2
  done
}

# halt NAME: with no warning, as when a machine dies.
halt() {
  if running "$1"; then kill -KILL -- "-$(<"$dir/$1.pid")"; fi
  while running "$1"; do sleep 0.05; done
  rm -f "$dir/$1.pid"
}
