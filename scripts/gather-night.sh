#!/usr/bin/env bash
# Usage: gather-night.sh PARTS NIGHTS [SCENARIO]...
# Merges the output of several `cachequake nightly SCENARIO --out PARTS` into a new night in NIGHTS, compares each scenario
# with its last good night, and rebuilds the index. It prints Markdown, and uses cachequake's exit statuses. See docs/ci.md.
set -Eeuo pipefail
trap 'exit 2' ERR # status 1 would mean a regression
shopt -s nullglob

if (($# < 2)); then
	echo "Usage: $0 PARTS NIGHTS [SCENARIO]..." >&2
	exit 2
fi
parts=$1 nights=$2
shift 2
cachequake=${CACHEQUAKE:-$(dirname "$0")/../bin/cachequake}
scenarios=${*:-$("$cachequake" list scenarios | cut -d' ' -f1)}
current_night=$nights/$(date -u +%Y%m%d-%H%M%S)
kept_nights=30 # as many as the index shows
night_pattern='[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]*'

# find_newest DIRECTORY PATH prints PATH in the last night of DIRECTORY that has it, or nothing.
find_newest() {
	local night found=
	for night in "$1"/$night_pattern; do
		[[ ! -e $night/$2 ]] || found=$night/$2
	done
	echo "$found"
}

find_last_good_run() {
	local marker
	marker=$(find_newest "$nights" "$1/good")
	echo "${marker%/good}"
}

# copy_part SCENARIO writes an error.txt if the job left no report, so that the scenario still appears in the night.
copy_part() {
	local part
	part=$(find_newest "$parts" "$1")
	mkdir "$current_night/$1"
	[[ -z $part ]] || cp -R "$part/." "$current_night/$1"
	[[ -e $current_night/$1/summary.json || -e $current_night/$1/error.txt ]] || echo "its job left no report" >"$current_night/$1/error.txt"
}

status=0
# merge_status STATUS keeps the most severe exit status.
merge_status() {
	local severity=(0 2 3 1)
	((severity[$1] <= severity[status])) || status=$1
}

# delete_old_trials SCENARIO keeps only the pages and summaries of the runs before its last good one.
delete_old_trials() {
	local good_run night
	good_run=$(find_last_good_run "$1")
	for night in "$nights"/$night_pattern; do
		[[ $good_run && $night/$1 != "$good_run" ]] || break
		rm -rf "$night/$1"/{trials,raw,series.csv,*.png}
	done
}

# check_scenario SCENARIO prints its row of the table, and marks it good if its expect lines passed and it did not regress.
check_scenario() {
	local run=$current_night/$1 verdict good_run comparison='no good night yet' compare_status=0
	if [[ -e $run/error.txt ]] || ! verdict=$(jq -er .verdict "$run/summary.json"); then
		merge_status 2
		echo "| $1 | **could not run** | |"
		return
	fi
	good_run=$(find_last_good_run "$1")
	if [[ $good_run ]]; then
		"$cachequake" compare "$good_run" "$run" >&2 || compare_status=$?
		((compare_status <= 3)) || exit "$compare_status"
		local labels=('no regression' '**regression**' '**could not compare**' inconclusive)
		comparison="${labels[compare_status]} since $(basename "$(dirname "$good_run")")"
	fi
	if [[ ${ACCEPT:-} == true && $verdict == held ]] && ((compare_status != 0)); then
		comparison+=', accepted' compare_status=0
	fi
	merge_status "$compare_status"
	case $verdict in
	held) ((compare_status != 0)) || touch "$run/good" ;;
	inconclusive) merge_status 3 ;;
	*) merge_status 1 ;;
	esac
	((compare_status == 0)) || comparison_pages+=("$run/compare.md")
	echo "| $1 | ${verdict/held/passed} | $comparison |"
}

# delete_old_nights deletes the nights that the index no longer shows, unless a scenario is still compared with one.
delete_old_nights() {
	# shellcheck disable=SC2206 # a pattern
	local all=("$nights"/$night_pattern) needed='' scenario i
	for scenario in $scenarios; do
		needed+=$(find_last_good_run "$scenario")
	done
	for ((i = 0; i < ${#all[@]} - kept_nights; i++)); do
		[[ $needed == *"${all[i]}/"* ]] || rm -r "${all[i]}"
	done
}

mkdir -p "$nights"
mkdir "$current_night"
comparison_pages=()
{
	printf '| Scenario | Expect lines | Comparison |\n|---|---|---|\n'
	for scenario in $scenarios; do
		copy_part "$scenario"
		delete_old_trials "$scenario"
		check_scenario "$scenario"
	done
	for page in ${comparison_pages[@]+"${comparison_pages[@]}"}; do
		[[ ! -e $page ]] || { echo && sed '/^!\[/d' "$page"; } # a job summary cannot show the chart
	done
} >"$current_night/night.md"
tee -a "${GITHUB_STEP_SUMMARY:-/dev/null}" <"$current_night/night.md"

delete_old_nights
# Status 1 is a regression against the last night that passed. Ignore it, because only the comparison above can be accepted.
"$cachequake" nightly --index-only --out "$nights" >&2 || [ $? = 1 ]
exit "$status"
