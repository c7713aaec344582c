package proc

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// DeprioritiseThread makes the process's threads with this name run only on an otherwise idle core. It is best effort.
func (p *Process) DeprioritiseThread(name string) {
	directory := fmt.Sprintf("/proc/%d/task/", p.cmd.Process.Pid)
	threads, _ := os.ReadDir(directory)
	for _, thread := range threads {
		threadName, _ := os.ReadFile(directory + thread.Name() + "/comm")
		if id, err := strconv.Atoi(thread.Name()); err == nil && string(threadName) == name+"\n" {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0)
		}
	}
}
