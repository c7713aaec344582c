package toy

import (
	"testing"

	"github.com/valyala/fasthttp"
)

// responseHead is a response's status code, and its X-Version and X-Cache headers.
type responseHead struct {
	code           int
	version, cache string
}

func assertHead(t *testing.T, response *fasthttp.Response, want responseHead) {
	t.Helper()
	got := responseHead{response.StatusCode(), string(response.Header.Peek("X-Version")), string(response.Header.Peek("X-Cache"))}
	if got != want {
		t.Errorf("got %+v with body %q, want %+v", got, response.Body(), want)
	}
}

func TestReadReturnsStatusAndHeaders(t *testing.T) {
	for name, test := range map[string]struct {
		strategy string
		// priorKey, if set, is read before key.
		priorKey, key string
		want          responseHead
	}{
		"present row, miss":         {"none", "", presentKey, responseHead{200, "3", ""}},
		"present row, hit":          {"none", presentKey, presentKey, responseHead{200, "3", "hit"}},
		"absent row":                {"none", absentKey, absentKey, responseHead{404, "", ""}},
		"absent row, null marker":   {"null-cache", absentKey, absentKey, responseHead{404, "", "hit"}},
		"malformed key":             {"none", "", presentKey + "abc", responseHead{404, "", ""}},
		"malformed key, validation": {"validate", "", presentKey + "abc", responseHead{400, "", ""}},
		"shed request":              {"rate-limit(rate=0.001,burst=1)", absentKey, presentKey, responseHead{503, "", ""}},
		"store failure":             {"none", "", failingKey, responseHead{500, "", ""}},
		"fallback":                  {"degrade(switch=on)", "", presentKey, responseHead{200, "0", "degraded"}},
	} {
		t.Run(name, func(t *testing.T) {
			instance := startInstance(t, test.strategy)
			if test.priorKey != "" {
				instance.readKey(test.priorKey)
			}
			response := instance.readKey(test.key)
			assertHead(t, response, test.want)
			if got := string(response.Body()); test.want.version == "3" && got != presentValue {
				t.Errorf("got body %q, want %q", got, presentValue)
			}
		})
	}
}

func TestReadReturns504AfterDeadline(t *testing.T) {
	assertHead(t, startInstance(t, "none").readKey(presentKey, "X-Deadline", "1"), responseHead{code: 504})
}

func TestWriteReturnsStatus(t *testing.T) {
	for name, test := range map[string]struct {
		method, key, version     string
		wantCode, wantWriteCount int
	}{
		"update":                  {"PUT", presentKey, "4", 200, 1},
		"update of absent row":    {"PUT", absentKey, "4", 404, 1},
		"insert":                  {"POST", absentKey, "1", 200, 1},
		"insert of present row":   {"POST", presentKey, "1", 409, 1},
		"delete, with no version": {"DELETE", presentKey, "", 200, 1},
		"update, with no version": {"PUT", presentKey, "", 400, 0},
		"malformed key":           {"PUT", "abc", "4", 400, 0},
		"non-canonical key":       {"PUT", "0" + presentKey, "4", 400, 0},
		"unsupported method":      {"PATCH", presentKey, "4", 405, 0},
	} {
		t.Run(name, func(t *testing.T) {
			instance := startInstance(t, "none")
			assertHead(t, instance.send(test.method, "/items/"+test.key, "X-Version", test.version), responseHead{code: test.wantCode})
			if got := len(instance.writes); got != test.wantWriteCount {
				t.Errorf("got %d database writes, want %d", got, test.wantWriteCount)
			}
		})
	}
}

func TestWriteInvalidatesCachedRow(t *testing.T) {
	instance := startInstance(t, "none")
	instance.readKey(presentKey)
	instance.send("PUT", "/items/"+presentKey, "X-Version", "4")
	assertHead(t, instance.readKey(presentKey), responseHead{200, "3", ""})
}
