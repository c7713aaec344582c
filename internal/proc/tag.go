package proc

import "math/rand/v2"

// tag identifies a child and all its descendants, even those that call setsid or lose their parent.
//
// On Linux it is the child's soft RLIMIT_LOCKS, which the kernel does not enforce. Unlike a
// process group, an environment variable or a file descriptor, it survives all that a daemon does
// at start-up. Unlike a cgroup or a PID namespace, it needs no privilege.
//
// In decimal it is the supervisor's random prefix and 7 digits for the child, which watchdog.sh relies on.
type tag uint64

const tagsPerPrefix = 10_000_000

func newTagPrefix() uint64 { return 1e10 + rand.Uint64N(9e10) }

func newTag(prefix, childIndex uint64) tag {
	return tag(prefix*tagsPerPrefix + childIndex%tagsPerPrefix)
}
