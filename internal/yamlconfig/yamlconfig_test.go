package yamlconfig

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

type testConfig struct {
	Mode    string       `json:"mode" default:"fast" oneof:"mode"`
	Ratio   float64      `json:"ratio" default:"0.5" range:"0..1" percent:"true"`
	Servers []testServer `json:"servers" range:"0..2"`
}

type testServer struct {
	Name string `json:"name" required:"true"`
	Port int    `json:"port" default:"80" range:"0..65535"`
}

func loadConfig(t *testing.T, text string, settings ...string) (config testConfig, err error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("c.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	root, err := ReadFile("c.yaml")
	if err != nil {
		return config, err
	}
	for _, setting := range settings {
		if err := root.Set(setting, "."); err != nil {
			return config, err
		}
	}
	decoder := NewDecoder(root.Origin, Rules{
		ListChoices: func(string) []string { return []string{"fast", "safe"} },
		CheckString: func(string) error { return nil },
	})
	decoder.Decode(root, "", &config)
	return config, decoder.Err()
}

func TestDecodeAppliesDefaultsAndOverrides(t *testing.T) {
	got, err := loadConfig(t, "mode: SAFE\nratio: 25%\nservers: [{name: a, port: 0}, {name: b}, {name: c}]",
		"servers=[{name: a, port: 0}, {name: b, port: 1}]", "servers.b.port=null")
	if want := (testConfig{"safe", 0.25, []testServer{{"a", 0}, {"b", 80}}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestEachProblemHasItsOriginAndPath(t *testing.T) {
	_, err := loadConfig(t, "mode: other\nservers:\n  - port: 1\n  - name: b\n    port: 70000\n", "ratio=2")
	want := []string{"c.yaml:1: mode: ", "c.yaml:3: servers[0].name: ", "c.yaml:5: servers[1].port: ", "--set ratio: ratio: "}
	if err == nil || !slices.EqualFunc(strings.Split(err.Error(), "\n"), want, strings.HasPrefix) {
		t.Errorf("got %v, want lines that start with %q", err, want)
	}
}

func TestOversizedInputIsRejectedInBoundedMemory(t *testing.T) {
	nestedAliases, nestedMerges := "x-0: &a0 [1, 1]\n", "x-0: &a0 {a: 1}\n"
	for i := 1; i < 9; i++ {
		aliases := strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9) + "*a0"
		nestedAliases += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, aliases)
		nestedMerges += fmt.Sprintf("x-%d: &a%[1]d\n  <<: [%s]\n", i, aliases)
	}
	for text, want := range map[string]string{
		nestedAliases:                          "aliases expand to more than",
		nestedMerges:                           "aliases expand to more than",
		"a: &a [*a]":                           "nested more than",
		"a: " + strings.Repeat("[", 20_000):    "nested more than",
		strings.Repeat("- ", 20_000):           "nested more than",
		strings.Repeat("k", 100_000) + ": [1]": "a key is longer",
		"a: [" + strings.Repeat("1,", 100_000): "too long",
		strings.Repeat("# padding\n", 30_000):  "over the limit of 256KB",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := loadConfig(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %.300v, want %q", text, err, want)
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100<<20 {
			t.Errorf("%.30q: %d MB allocated", text, allocated>>20)
		}
	}
}
