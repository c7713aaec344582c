package proc

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDeprioritiseThreadSelectsByName(t *testing.T) {
	p := startShell(t, newSupervisor(t), "sleep 600; true")
	pid := p.cmd.Process.Pid
	threadName, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	requireNoError(t, err)
	for _, c := range []struct {
		name string
		want uint32
	}{{"other", unix.SCHED_NORMAL}, {strings.TrimSpace(string(threadName)), unix.SCHED_IDLE}} {
		p.DeprioritiseThread(c.name)
		attributes, err := unix.SchedGetAttr(pid, 0)
		requireNoError(t, err)
		if attributes.Policy != c.want {
			t.Errorf("after DeprioritiseThread(%q), the policy is %d, want %d", c.name, attributes.Policy, c.want)
		}
	}
}
