package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// canary is part of every secret in these tests.
const canary = "canary"

const canaryTarget = `
target:
  command: [sh, start.sh, -pcanaryjoined, -t, canary.abc, --canaryflag, --key=canaryvalue]
  env:
    TOKEN: canarytoken
    FLAW: token-in-sql
    TTL: 1h
    SIGNING: "BEGIN\ncanarylineone\ncanarylinetwo\nEND"
    QUOTED: 'canaryquoted"é'
  headers: {X-Token: "${TOKEN}", Cookie: canarycookie}
  ready: /home?canaryname=canaryquery
  read: GET /p/{key}
  update: {method: PUT, path: "/hooks/canarypath/{key}", body: '{"k": "canarybody"}'}
  schema: schema.sql
  seed: seed.sql
  keys: {query: "SELECT sku FROM products WHERE sku <> 'canaryliteral' /* canarycomment */", form: "canaryform-{n}"}
  cache_key: p:{key}
  start_timeout: 3s
service: {instances: 1, timeout: 5s}
`

// canaryStartScript starts the service. Once the file named by FAIL_FILE exists, it logs its inputs and never gets ready.
const canaryStartScript = `
if [ -e "$FAIL_FILE" ]; then
	echo "fatal: $* $SIGNING" 'canaryquoted\"\u00e9' "$REDIS_URL" "unknown$(cat vault.txt)"
	exec sleep 60
fi
[ -z "$FAIL_FILE" ] || touch "$FAIL_FILE"
exec shop
`

// assertNotSaved searches the names and the decompressed contents of the files in dir.
func (w *workspace) assertNotSaved(dir, secret string) {
	w.Helper()
	w.must(filepath.WalkDir(w.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if unzipped, notGzip := gzip.NewReader(bytes.NewReader(content)); notGzip == nil {
			content, err = io.ReadAll(unzipped)
		}
		text := strings.ToLower(strings.TrimPrefix(path, w.dir) + "\n" + string(content))
		if i := strings.Index(text, strings.ToLower(secret)); i >= 0 {
			w.Errorf("%s has %q", path, text[max(i-60, 0):min(i+40, len(text))])
		}
		return err
	}))
}

func newCanaryWorkspace(t *testing.T) *workspace {
	w := newShopWorkspace(t, canaryTarget+"duration: 500ms\ntraffic: [{rate: 40}, {rate: 20, arrivals: even, keys: {dist: absent}}, {rate: 10, targets: targets.txt}]\n")
	w.writeFile("target.yaml", canaryTarget)
	w.writeFile("start.sh", canaryStartScript)
	w.writeFile("vault.txt", "canaryvault")
	w.writeFile("seed.sql", strings.Replace(w.readFile("seed.sql"), "sku/", "canarysku", 1))
	w.writeFile("targets.txt", "GET http://canaryhost/home?token=canarytargets\nX-Key: canaryheader\n")
	w.writeFile("access.log", `10.0.0.1 - - [10/Jun/2024:06:13:20 +0000] "GET /account?access_token=canarytrace HTTP/1.1" 200 12
10.0.0.1 - - [10/Jun/2024:06:13:20 +0000] "GET /items/7 HTTP/1.1" 200 12
`)
	w.writeFile("trace.yaml", "service: {instances: 1, timeout: 5s}\ntraffic: [{trace: {file: access.log}}]\n")
	w.writeFile("not-ready.yaml", strings.Replace(w.readFile("s.yaml"), "TTL: 1h", "FAIL_FILE: start.sh", 1))
	w.writeFile("out/job-summary.md", "")
	return w
}

func TestNoSecretIsSaved(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		arguments string
		statuses  []int
		// file must contain the safeTexts, which shows that the code that could save a canary did run.
		file      string
		safeTexts []string
	}{
		"run": {
			"run s.yaml --raw --svg --set duration=1s --set target.env.A=canaryset --set target.env.FAIL_FILE=started --set 'faults=[{at: 100ms, do: instance-restart}]'",
			[]int{3}, "report.md", []string{"session:(redacted)", "within 3s"},
		},
		"sweep":   {"run s.yaml --sweep target.env.POOL=4,canarysweep", []int{0, 3}, "01-4/summary.json", []string{"NOT IN (?)"}},
		"trace":   {"run trace.yaml", []int{0, 3}, "report.md", []string{"/items/7", "/account?(redacted)"}},
		"audit":   {"audit --target target.yaml --only random-absent --capacity 40", []int{0, 1, 3}, "audit.md", nil},
		"limit":   {"limit s.yaml --budget 10s --set trigger=0s --set duration=2500ms", []int{0, 3}, "limit.md", nil},
		"nightly": {"nightly not-ready.yaml", []int{2}, "index.html", []string{"within 3s"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newCanaryWorkspace(t)
			c := w.startCommand("GITHUB_STEP_SUMMARY=out/job-summary.md cachequake " + test.arguments + " --out out").waitForExit(test.statuses...)
			w.assertContains(w.readFile("out/"+test.file), test.safeTexts...)
			w.assertNotSaved("out", canary)

			// cachequake cannot mask the secret in vault.txt, so that one shows that the log was printed. No other may appear.
			terminal := c.stdout.String() + c.stderr.String()
			if name == "run" || name == "nightly" {
				w.assertContains(terminal, "unknowncanaryvault", "default:(redacted)@")
			}
			if strings.Contains(strings.ReplaceAll(terminal, "canaryvault", ""), canary) {
				t.Errorf("a known secret was printed:\n%s", terminal)
			}
		})
	}
}
