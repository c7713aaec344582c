# The watchdog runs this if the harness has not removed its containers. DOCKER_HOST and label are set above.
call_api() {
	case $DOCKER_HOST in
	unix://*) curl --silent --globoff --noproxy '*' --request "$1" --unix-socket "${DOCKER_HOST#unix://}" "http://localhost$2" ;;
	*) curl --silent --globoff --noproxy '*' --request "$1" "http://${DOCKER_HOST#*://}$2" ;;
	esac
}

# The second pass removes a container that the engine was still creating.
for _ in 1 2; do
	if command -v docker; then
		# shellcheck disable=SC2046 # a list
		docker rm --force --volumes $(docker ps --all --quiet --filter "label=$label")
	else
		for id in $(call_api GET "/containers/json?all=1&filters=%7B%22label%22:%5B%22$label%22%5D%7D" | grep -o '"Id":"[0-9a-f]*"' | cut -d '"' -f 4); do
			call_api DELETE "/containers/$id?force=1&v=1"
		done
	fi
	sleep 1
done
