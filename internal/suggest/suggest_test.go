package suggest

import (
	"strings"
	"testing"
)

func TestFindCloseMatch(t *testing.T) {
	candidates := []string{"ready", "read", "csv", "keys", "db", "null-cache", "GET"}
	for name, want := range map[string]string{
		"redy": "ready", "red": "read", "READ": "read", "cvs": "csv", "gte": "GET", "dbb": "db", "null_cach": "null-cache",
		"image": "", "url": "", "x": "", "": "", "local-cache": "",
	} {
		if got, found := findCloseMatch(name, candidates); got != want || found != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", name, got, found, want)
		}
	}
}

func TestUnknownListsValidNamesWhenNoneIsClose(t *testing.T) {
	valid := strings.Fields("command dir env variants url servers ready headers update")
	message := Unknown("field", "image", valid).Error()
	if strings.Contains(message, "did you mean") {
		t.Errorf("got a suggestion: %s", message)
	}
	for _, name := range valid {
		if !strings.Contains(message, name) {
			t.Errorf("%q is not listed: %s", name, message)
		}
	}
}
