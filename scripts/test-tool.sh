#!/bin/sh
# Usage: test-tool.sh 'PROGRAM...' PACKAGE...
# Installs the Debian packages unless one of the programs is on PATH. It installs only as root or in CI.
# Otherwise it prints the install command, and the test that needs the program is skipped.
programs=$1
shift
for program in $programs; do
	command -v "$program" >/dev/null && exit 0
done

run_as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else [ "${CI:-}" = true ] && sudo -n "$@"; fi
}
if command -v apt-get >/dev/null && run_as_root true; then
	echo "Installing $* for the tests" >&2
	run_as_root apt-get update -qq &&
		run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null &&
		exit 0
fi
echo "Some tests need ${programs%% *}. On Debian: sudo apt-get install $*" >&2
[ "${CI:-}" != true ]
