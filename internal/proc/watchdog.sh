# Reads "watch GROUP" and "forget GROUP" until the harness exits, then cleans up.
trap '' HUP INT TERM
directory=$1
tag_prefix=$2
groups=' '
while read -r verb group; do
	case $verb:$groups in
	watch:*) groups="$groups$group " ;;
	forget:*" $group "*) groups="${groups%% "$group" *} ${groups#* "$group" }" ;;
	esac
done
for group in $groups; do
	kill -s KILL -- "-$group"
done
# On Linux, descendants that left their group still have the tag (see tag.go). Later rounds catch concurrent forks.
for _ in 1 2 3; do
	tagged=$(grep -ls "^Max file locks  *${tag_prefix}[0-9]\{7\} " /proc/[0-9]*/limits)
	for limits in $tagged; do
		pid=${limits#/proc/}
		kill -s KILL "${pid%/limits}"
	done
done
for script in "$directory"/if-killed-*; do
	[ -f "$script" ] || continue
	/bin/sh "$script" &
	# Stop waiting for a script after 30 seconds.
	seconds=0
	while kill -0 $! && [ $((seconds += 1)) -le 30 ]; do sleep 1; done
done
# A server that is still exiting can create a file during the first attempt.
rm -rf "$directory" || { sleep 1 && rm -rf "$directory"; }
# The watchdog leads its own process group, so this kills only itself and the scripts that timed out.
kill -s KILL -- "-$$"
