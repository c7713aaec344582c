package rawconn

import "golang.org/x/sys/unix"

// GrowDescriptorTable sizes the process's file descriptor table for the connections that an outage opens. Linux otherwise doubles it on
// demand, and each time blocks the caller for an RCU grace period of 10 ms or more, just when a stampede begins. It is best effort.
func GrowDescriptorTable() {
	const maxDescriptors = 32 << 10
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	if fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, int(min(limit.Cur, maxDescriptors))-1); err == nil {
		unix.Close(fd)
	}
}
