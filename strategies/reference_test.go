package strategies

import (
	"flag"
	"os"
	"strings"
	"testing"
	"text/template"
)

var update = flag.Bool("update", false, "rewrite the reference of mitigations")

func TestTheReferenceIsUpToDate(t *testing.T) {
	const path = "../docs/mitigations.md"
	var page strings.Builder
	if err := must(template.ParseFiles("testdata/mitigations.md.tmpl")).Execute(&page, Builtin()); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != page.String() {
		t.Errorf("%s is out of date (%v); run: go test ./strategies -run Reference -update", path, err)
	}
}
