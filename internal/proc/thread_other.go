//go:build !linux

package proc

// DeprioritiseThread does nothing: only Linux sets the priority of another process's thread.
func (*Process) DeprioritiseThread(string) {}
