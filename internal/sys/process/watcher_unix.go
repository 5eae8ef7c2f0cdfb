//go:build unix

package process

// watcherScript reads a mark, waits for the end of its input, and kills its own process group. The watcher is a shell
// because a library cannot run its caller's program again.
//
// A child can leave the group, as under setsid or timeout, but the child keeps its environment. So unless the mark is
// empty, the watcher first kills each process that has the mark in its environment. The search is repeated, since those
// processes may have forked meanwhile.
//
// The traps ignore signals that are sent to the whole group, as by a script's "kill 0", or when a command reads from
// the terminal.
const watcherScript = `
trap '' HUP INT QUIT TERM TSTP TTIN TTOU
marked() {
	if [ -e /proc/self/environ ]; then
		for file in $(grep -lsF "$mark" /proc/[0-9]*/environ); do
			file=${file#/proc/}
			echo "${file%/environ}"
		done
	else
		ps -axwwE -o pid= -o command= | while read -r pid rest; do
			case $rest in *"$mark"*) echo "$pid" ;; esac
		done
	fi
}
read -r mark
read -r nothing
for round in 1 2 3 4 5 6 7 8; do
	[ -n "$mark" ] || break
	pids=$(marked)
	[ -n "$pids" ] || break
	kill -s KILL $pids
done
kill -s KILL 0
`
