"""What runs inside a container. Only the shell's builtins are used, so any image with /bin/sh will do.

Docker cannot kill what an exec started. So each exec is given a mark, as `$1`: a limit on file size, unique and far
above any disk's. Its descendants inherit that even if they leave the session and clear their environment, and
/proc shows it. A sweep needs no new process, so it works in a container that has run out of them.
"""

import secrets

SH = "/bin/sh"
APP_MARK = 1 << 40
STARTED, ENDED = "brabo:started", "brabo:ended"
"""Reports, on standard error. Both of a command's own streams go to standard output."""


def new_mark() -> int:
    return APP_MARK + 1 + secrets.randbelow(APP_MARK)


KEEP_ALIVE = "trap '' HUP INT TERM; read -r _"
"""Its input stays open and empty."""

_MARKED = """
ulimit -f "$1" || exit
launch() {
    if command -v bash >/dev/null; then exec bash -c -- "$1"; else exec /bin/sh -c -- "$1"; fi
}
mark_of() {
    found=
    while read -r line; do
        case $line in "Max file size"*) found=$line; return; esac
    done <"$1/limits"
}
# Signals the others that have this mark or this session. Fails if none was alive.
signal() {
    number=$1 status=1
    read -r self _ </proc/self/stat
    mark_of /proc/self
    mark=${found:-unknown}
    for process in /proc/[0-9]*; do
        pid=${process#/proc/}
        [ "$pid" != $$ ] && [ "$pid" != "$self" ] && read -r line <"$process/stat" || continue
        set -- ${line##*) }
        [ "$4" = $$ ] || { mark_of "$process"; [ "$found" = "$mark" ]; } || continue
        kill "-$number" "$pid" && [ "$1" != Z ] && status=0
    done 2>/dev/null
    return $status
}
sweep() {
    while signal 9; do :; done
}
"""

SUPERVISE = f"""{_MARKED}
exec 3<&0 </dev/null
# A line on the input, or its end when Brabo dies, ends the command.
(trap '' HUP INT QUIT TERM; read -r _ <&3; sweep; while kill -0 $$; do sweep; done) >/dev/null 2>&1 &
trap : HUP INT PIPE QUIT TERM
echo {STARTED} >&2
(launch "$2" 2>&1 3<&-)
code=$?
sweep
echo {ENDED} $code >&2
exit 0
"""

LAUNCH_APP = f'{_MARKED}\nlaunch "$2" </dev/null >/dev/null 2>&1'
SWEEP = f"{_MARKED}\nsweep; echo {ENDED} 0 >&2"
SIGNAL = f'{_MARKED}\nsignal "$2"; echo {ENDED} $? >&2'

ANY_LISTENS = f"""
for table in /proc/net/tcp /proc/net/tcp6; do
    while read -r _ address _ state _; do
        case "$state: $* " in 0A:*" ${{address#*:}} "*) echo {ENDED} 0 >&2; exit; esac
    done <$table
done
echo {ENDED} 1 >&2
"""
"""Takes ports as /proc writes them, in four hexadecimal digits."""
