package e2e

import (
	"fmt"
	"net"
	"syscall"
	"testing"
)

func TestCheckRejectsWhatRunRejects(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	scenarioWith := func(fields string) string { return "traffic: [{rate: 10}]\ntarget: {read: '/{key}', " + fields + "}\n" }
	portInUse := fmt.Sprintf("url: 'http://127.0.0.1:1', servers: {redis_port: %d}", listener.Addr().(*net.TCPAddr).Port)
	for name, test := range map[string]struct {
		prefix, scenario string
		want             []string
	}{
		"missing program": {"", scenarioWith("command: [no-such-program]"), []string{"target.command", "no-such-program", "PATH"}},
		"variant's PATH":  {"", scenarioWith("command: [shop], env: {PATH: bin}"), []string{"target.command", "shop", "PATH"}},
		"not executable":  {"", scenarioWith("command: [./writes.csv]"), []string{syscall.EACCES.Error()}},
		"no password":     {"", scenarioWith("url: 'http://127.0.0.1:1'"), []string{"CACHEQUAKE_PASSWORD"}},
		"port in use":     {"CACHEQUAKE_PASSWORD=x ", scenarioWith(portInUse), []string{"target.servers"}},
		"file limit":      {"ulimit -n 200; ", twoShortTrials, []string{"200", "ulimit -n"}},
		"trace in pipe":   {"", "traffic: [{rate: 10, trace: {file: pipe}}]", []string{"/pipe", "regular file"}},
		"trace writes":    {"", "traffic: [{rate: 10, trace: {file: writes.csv}}]\ntarget: {command: [shop], read: '/{key}'}", []string{"target.update"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, test.scenario)
			w.writeFile("writes.csv", "key,op\na,get\na,set\n")
			w.must(syscall.Mkfifo(w.path("pipe"), 0o600))
			checkError := w.startCommand(test.prefix + "cachequake check s.yaml").waitForExit(2).stderr.String()
			w.assertContains(checkError, test.want...)
			if runError := w.startCommand(test.prefix + "cachequake run s.yaml").waitForExit(2).stderr.String(); runError != checkError {
				t.Errorf("run printed %q, and check %q", runError, checkError)
			}
		})
	}
}

func TestCheckRejectsRemoteURLWithoutAllowRemote(t *testing.T) {
	w := newWorkspace(t, "traffic: [{rate: 10}]\ntarget: {read: '/{key}', url: 'http://shop.invalid'}\n")
	w.assertContains(w.startCommand("cachequake check s.yaml").waitForExit(2).stderr.String(), "--allow-remote")
}
