package load

import "runtime"

// RelaxGC makes garbage collections less frequent until the returned function is called. The live heap is a few
// megabytes, so under load there would be hundreds per second. A heap ballast adds a fixed allowance, whereas GOGC would
// also multiply a large heap. It is never written, so it uses no resident memory. A larger ballast costs more in page
// faults than it saves.
func RelaxGC() (restore func()) {
	ballast := make([]byte, 16<<20)
	return func() { runtime.KeepAlive(ballast) }
}
