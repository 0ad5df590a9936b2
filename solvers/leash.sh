# Usage: sh -c "$(cat leash.sh)" sh LIFELINE PROGRAM [ARGUMENT]...
#
# Becomes PROGRAM, with its standard error joined to its standard output. A watcher kills it and its descendants as
# soon as the pipe LIFELINE closes, which the system sees to even if the checker itself is killed.
reap() {
    kill -STOP "$1" || return
    for child in $(pgrep -P "$1"); do reap "$child"; done
    kill -KILL "$1"
}
( ( trap '' INT HUP TERM; read -r _; reap $$ ) <"$1" >/dev/null 2>&1 & )
shift
exec "$@" 2>&1
