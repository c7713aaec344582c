package scenarios

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps CI repeatable. -rapid.seed on the command line still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// checkRoundTrip saves a scenario as YAML in another directory, and as JSON, and reads each back.
func checkRoundTrip(t testingT, s *Scenario) {
	t.Helper()
	asJSON := func(s *Scenario) string {
		data, err := json.Marshal(s)
		assertEqual(t, err, nil)
		return string(data)
	}
	text, err := s.YAML()
	assertEqual(t, err, nil)
	loaded, err := Load(writeFile(t, filepath.Join("elsewhere", "saved.yaml"), string(text)), Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	assertEqual(t, asJSON(loaded), asJSON(s))
	assertEqual(t, loaded.Clone(), loaded)
}

func TestRoundTrip(t *testing.T) {
	enterTempDirectory(t)
	for _, text := range []string{everyField, fullTarget, oneStream + urlTarget, "traffic: [{trace: {file: keys.txt}}]"} {
		s := mustLoad(t, text, Options{Validator: fakeValidator{}})
		assertEqual(t, s.Clone(), s)
		checkRoundTrip(t, s)
	}
}

func TestArbitraryTextRoundTrips(t *testing.T) {
	enterTempDirectory(t)
	s := mustLoad(t, fullTarget, Options{})
	pieces := rapid.SampledFrom([]string{
		"a", "null", "~", "1e3", "010", "true", " ", "\n", "\t", "\r", "#", ":", "-", "?", `"`, "'", `\`, "{", "[", ",",
		"&", "*", "!", "|", ">", "%", "@", "`", "<<", "---", "...", "缓", "\u00a0", "\u2028", "\x1b", "😀",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := ""
		for _, piece := range rapid.SliceOfN(pieces, 0, 5).Draw(t, "text") {
			text += piece
		}
		s.Target.Command[1], s.Target.Env["TOKEN"], s.Target.Update.Body = text, text, text+"{version}"+text
		s.Traffic[0].Rate = rapid.Float64Range(0.001, 1e5).Draw(t, "rate")
		checkRoundTrip(t, s)
	})
}

func FuzzLoad(f *testing.F) {
	for _, text := range []string{everyField, fullTarget, oneStream + urlTarget, string(Template())} {
		f.Add(text, "db.workers=8")
	}
	f.Fuzz(func(t *testing.T, text, setting string) {
		enterTempDirectory(t)
		path := writeFile(t, "s.yaml", text)
		for _, options := range []Options{{}, {Set: []string{setting}}, {TargetFile: path}} {
			if s, err := Load(path, options); err == nil {
				checkRoundTrip(t, s)
				s.Redacted()
			}
		}
	})
}
