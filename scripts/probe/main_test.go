package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestServersScriptSaysWhyDockerIsUnusable(t *testing.T) {
	host := "unix://" + filepath.Join(t.TempDir(), "absent.sock")
	script := exec.Command("../servers.sh", "auto")
	// With CACHEQUAKE_SERVERS set, the script fetches nothing.
	script.Env = append(os.Environ(), "DOCKER_HOST="+host, "CACHEQUAKE_SERVERS="+t.TempDir())
	output, err := script.CombinedOutput()
	if err == nil || !strings.Contains(string(output), host) || !strings.Contains(string(output), "redis-server") {
		t.Errorf("got %v, want a failure that names %s and redis-server:\n%s", err, host, output)
	}
}
