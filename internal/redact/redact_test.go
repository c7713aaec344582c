package redact

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// assertRedacts takes the expected results by input. An empty one means that the input is kept, and # is Placeholder.
func assertRedacts(t *testing.T, redact func(string) string, cases map[string]string) {
	t.Helper()
	for input, want := range cases {
		if want = strings.ReplaceAll(want, "#", Placeholder); want == "" {
			want = input
		}
		if got := redact(input); got != want {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
}

func TestValue(t *testing.T) {
	assertRedacts(t, Value, map[string]string{
		"": "", "Bearer ${TOKEN}": "", "redis://${A}:${B}@${C}": "", "application/json": "",
		"66666": "#", "a\nb": "#", "{canary}": "#", "canary://": "#", "${A}x": "#",
	})
}

func TestPath(t *testing.T) {
	assertRedacts(t, Path, map[string]string{
		"": "", "/items/{key}": "", "/api/v2/product-details/{key}.json": "", "/p/sku-{key}?id={key}&api_key=${KEY}": "",
		"/hooks/qwzrtkp/{key}": "/hooks/#/{key}", "/users/66666": "/users/#", "/users/1-2-3": "/users/#",
		"/home?token=abc&canary&canary==": "/home?token=#&#&#", "/items;session=x": "/#",
	})
}

func TestKey(t *testing.T) {
	assertRedacts(t, Key, map[string]string{
		"v1:{2147483646}": "", "user:42": "", "/p/7": "", "sku/7": "",
		"session:qwzrtkp": "session:#", "user:4111111111111111": "user:#", "user:4111-1111-1111-1111": "user:#",
		"user:me@mail.example": "user:#.#", "/account?id=123456": "/account?#",
	})
}

func TestURL(t *testing.T) {
	assertRedacts(t, URL, map[string]string{
		"": "", "http://127.0.0.1:8080": "", "https://localhost/api": "", "http://[::1]:1": "",
		"http://me:pass@127.0.0.1:1/qwzrtkp": "http://#@127.0.0.1:1/#", "https://qwzrtkp.example": "https://#",
	})
}

func TestSQL(t *testing.T) {
	assertRedacts(t, SQL, map[string]string{
		"": "", "SELECT p.id FROM `products2` p\nORDER BY views DESC": "",
		"SELECT id FROM t WHERE k = 'a'": "#", `SELECT "a"`: "#", "SELECT id FROM t WHERE pin = 1234": "#", "SELECT 0xAB": "#",
		"SELECT id /* a */": "#", "SELECT id -- a": "#", "SELECT id # a": "#",
	})
}

func TestCommand(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "app.py"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	assertRedacts(t, func(line string) string {
		command := strings.Fields(line)
		Command(command, dir)
		return strings.Join(command, " ")
	}, map[string]string{
		"sh app.py --port ${PORT} -v": "", "sh -pcanary -t canary --api-key=canary --canary canary/..": "sh # -t # --api-key=# # #", "A=canary": "#",
	})
}

func TestArguments(t *testing.T) {
	assertRedacts(t, func(line string) string { return strings.Join(Arguments(strings.Fields(line)), " ") }, map[string]string{
		"run a --set db.workers=8 --set=traffic=[{rate:5}] --sweep jitter.spread=0.1,0.3 --strategy mutex(lock_ttl=1s)": "",
		"--set target.env.A=${B} --set target.start_timeout=5s --sweep target.env.POOL=4,8":                             "",

		"--set Target.env.PIN=1234 --set=tar]get.headers.B=a --set db.workers=8#a": "--set Target.env.PIN=# --set=tar]get.headers.B=# --set db.workers=#",
		"--set traffic=[{request:/a}] --set traffic.0.request.body=a":              "--set traffic=# --set traffic.0.request.body=#",
		"--sweep target.env.A=1,a --sweep=target.env.A=1,4111111111111111":         "--sweep target.env.A=# --sweep=target.env.A=#",
	})
}

func TestMessage(t *testing.T) {
	const note = "the full error is only in the terminal output"
	assertRedacts(t, Message, map[string]string{
		"the cache was already empty": "", "it could not be reverted: timed out after 1m0s": "",
		"instance 2 of the service ended (exit status 1); its log ends:\n canary": "instance 2 of the service ended (exit status 1); " + note,
		"s.yaml:3: canary": note,
	})
}

func TestRandomTokensAreRedacted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{"abcdefghijklmnopqrstuvwxyz", "0123456789abcdef", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/"} {
		for range 300 {
			token := make([]byte, 12+random.IntN(30))
			for i := range token {
				token[i] = alphabet[random.IntN(len(alphabet))]
			}
			text := string(token)
			for _, saved := range []string{Value(text), Path("/" + text), Path("/?" + text + "=1"), Key("user:" + text), URL("http://" + text), Message(text)} {
				if strings.Contains(saved, text[:12]) {
					t.Fatalf("%q is saved as %q", text, saved)
				}
			}
		}
	}
}

func TestMask(t *testing.T) {
	secrets := append(Secrets{{"SIGNING", "BEGIN\nfirst+line/second+line\nEND"}, {"DB", `quoted"é`}, {"PIN", "66666"}, {"DEBUG", "true"}},
		CommandSecrets([]string{"sh", "-c", "A=sk_live_1 exec python3 app.py", "-pjoined", "--workers", "4"}, t.TempDir())...)
	assertRedacts(t, secrets.Mask, map[string]string{
		"python3: app.py: --workers 4: true": "",
		"  first+line/second+line":           "  #/#", `{"db": "quoted\"\u00e9"}`: `{"db": "#\"\u00e9"}`, "66666 sk_live_1 -pjoined": "# # -p#",
	})
}
