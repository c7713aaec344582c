package external

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

const (
	expected     = targets.BodyExpected
	changed      = targets.BodyChanged
	unrecognised = targets.BodyUnrecognised
)

// renderPage puts content in a layout with some 400 distinct words.
func renderPage(content string) string {
	var menu strings.Builder
	for i := range 400 {
		fmt.Fprintf(&menu, `<li><a href="/c/%d">menu%c%c</a></li>`, i, 'a'+i/26, 'a'+i%26)
	}
	return "<!doctype html><html><nav>" + menu.String() + "</nav><main>" + content + "</main></html>"
}

func renderProduct(row, read int, weekday string) string {
	return renderPage(fmt.Sprintf(`<article class="product"><h1>Item %d</h1><p>Price: %d</p><form><input name="csrf" value="%x-%c%c">`+
		`<button>Add to cart</button></form><time>%s 12:%d</time></article>`, row, row*3, dataset.Mix(uint64(read)), 'a'+read%26, 'a'+read%7, weekday, read))
}

func parseBody(text string) body {
	var response fasthttp.Response
	response.SetBodyString(text)
	return readBody(&response)
}

func TestShapeComparesBodies(t *testing.T) {
	const graphQLError = `{"data":null,"errors":[{"message":"internal error"}]}`
	for name, c := range map[string]struct {
		renderHealthy func(row, read int) string
		want          map[string]targets.BodyMatch
	}{
		"flat row": {
			func(row, read int) string {
				return fmt.Sprintf(`{"id":%d,"name":"n%[1]d","stock":7,"source":"cache","cached":true,"took_ms":%d,"request_id":"r%[2]d"}`, row, read)
			},
			map[string]targets.BodyMatch{
				`{"id":9,"name":"x","stock":1,"source":"db","cached":false,"took_ms":0,"request_id":"z","extra":[1]}`:  expected,
				"\ufeff" + `{"request_id":"z","id":"9","name":"x","stock":"1","source":"db","cached":0,"took_ms":2.5}`: expected,
				`{"id":9,"name":"x","stock":0,"source":"db","cached":false,"took_ms":1,"request_id":"z"}`:              changed,
				`{"id":0,"name":"","stock":0,"source":"db","cached":false,"took_ms":1,"request_id":"z"}`:               unrecognised,
				graphQLError: unrecognised, `null`: unrecognised, `[]`: unrecognised, `{}`: unrecognised, ``: unrecognised,
				`{"id":9,"name":"x"`: unrecognised, renderPage("Sorry"): unrecognised,
			},
		},
		"envelope": {
			func(row, _ int) string { return fmt.Sprintf(`{"code":200,"msg":"ok","data":{"id":%d}}`, row) },
			map[string]targets.BodyMatch{
				`{"code":200,"msg":"from the database","data":{"id":3}}`: expected,
				`{"code":500,"msg":"busy","data":null}`:                  unrecognised,
				`{"code":500,"msg":"busy","data":{"id":3}}`:              changed,
			},
		},
		"optional fields": {
			func(row, _ int) string {
				return fmt.Sprintf(`{"id":%d,"note":%s,"tags":[%s]}`, row, []string{`"a"`, `null`}[row/20], []string{`{"t":"a"},{"t":"b"}`, ``}[row/30])
			},
			map[string]targets.BodyMatch{`{"id":1,"tags":[]}`: expected, `{"id":1,"note":"b","tags":[{"t":"c"}]}`: expected, graphQLError: unrecognised},
		},
		"array that was never empty": {
			func(row, _ int) string { return fmt.Sprintf(`{"id":%d,"tags":[{"a":1,"b":2,"c":3},{"a":4}]}`, row) },
			map[string]targets.BodyMatch{`{"id":1,"tags":[{"a":1,"b":2,"c":3}]}`: expected, `{"id":1,"tags":[]}`: changed, `{"id":1,"tags":null}`: unrecognised},
		},
		"list that may be empty": {
			func(row, _ int) string { return []string{`[]`, `[{"stars":4}]`}[row%2] },
			map[string]targets.BodyMatch{`[ ]`: expected, `[{"stars":1},{"stars":2}]`: expected, `[{"error":"busy"}]`: unrecognised, graphQLError: unrecognised},
		},
		"list": {
			func(int, int) string { return `{"items":[{"a":1,"b":"x"}]}` },
			map[string]targets.BodyMatch{`{"items":[]}`: unrecognised, `[]`: unrecognised},
		},
		"object keyed by id": {
			func(row, _ int) string { return fmt.Sprintf(`{"sku-%d":{"name":"x"}}`, row) },
			map[string]targets.BodyMatch{`{"sku-999":{"name":"y"}}`: expected, `{"error":{"name":"Timeout"}}`: unrecognised},
		},
		"page": {
			func(row, read int) string { return renderProduct(row, read, "Thu") },
			map[string]targets.BodyMatch{
				renderProduct(999, 999, "Fri"): expected, renderPage("<h1>Sorry</h1><p>Please try again.</p>"): changed,
				"<html><h1>Error</h1></html>": unrecognised, graphQLError: unrecognised, "": unrecognised,
			},
		},
		"plain value": {
			func(row, _ int) string { return fmt.Sprintf("product number %d", row) },
			map[string]targets.BodyMatch{"product number 99": expected, "temporarily unavailable": changed, "": unrecognised},
		},
		"empty": {
			func(int, int) string { return "" },
			map[string]targets.BodyMatch{"\n": expected, graphQLError: unrecognised},
		},
	} {
		var s shape
		for read := range 64 {
			s.addSample(int64(read%32), parseBody(c.renderHealthy(1+read%32, 1+read)))
		}
		for read := range 64 {
			if text := c.renderHealthy(1+read%32, 1+read); s.compare(parseBody(text)) != expected {
				t.Errorf("%s: the healthy body %.80q is not expected", name, text)
			}
		}
		for text, want := range c.want {
			if got := s.compare(parseBody(text)); got != want {
				t.Errorf("%s: %.120q: match %d, want %d", name, text, got, want)
			}
		}
	}
}

// newFakeWarmer has two instances and 600 rows, whose responses respond writes.
func newFakeWarmer(t *testing.T, respond func(row string, instance uint64, response *fasthttp.Response)) *cacheWarmer {
	p, err := loadProtocol(t, map[string]string{"s.yaml": "target: {command: [a], read: '/{key}'}\ntraffic: [{name: a, rate: 1}, {name: b, rate: 1}]"})
	if err != nil {
		t.Fatal(err)
	}
	return &cacheWarmer{
		scenario: &scenarios.Scenario{Target: &scenarios.Target{}, Data: scenarios.Data{Rows: 600}, Service: scenarios.Service{Instances: 2}},
		protocol: p, formatKey: newGeneratedKeys("{n}", 600).appendKey, timeout: time.Minute,
		send: func(selector uint64, request *fasthttp.Request, response *fasthttp.Response, _ time.Time) error {
			response.Reset()
			respond(string(request.URI().Path()[1:]), selector%2, response)
			return nil
		},
	}
}

// assertMatch decodes as the second stream, which shares the first one's request.
func assertMatch(t *testing.T, w *cacheWarmer, row int64, text string, want targets.BodyMatch) {
	t.Helper()
	var response fasthttp.Response
	response.Header.SetContentEncoding("gzip")
	response.SetBody(fasthttp.AppendGzipBytes(nil, []byte(text)))
	if got := w.protocol.Decode(&targets.Call{Stream: 1, Op: scenarios.Read, Row: dataset.Key{Index: row}}, &response).Body; got != want {
		t.Errorf("row %d: %s: match %d, want %d", row, text, got, want)
	}
}

func TestWarmUpExcludesOverloadErrorsFromShape(t *testing.T) {
	const errorBody = `{"data":null,"errors":["busy"]}`
	var inFlight, windowCount atomic.Int64
	for name, isRejected := range map[string]func() bool{
		"bulkhead": func() bool {
			defer inFlight.Add(-1)
			defer runtime.Gosched()
			return inFlight.Add(1) > 1
		},
		"rate limit": func() bool {
			if windowCount.Add(1) == 250 {
				time.AfterFunc(100*time.Millisecond, func() { windowCount.Store(0) })
			}
			return windowCount.Load() > 250
		},
	} {
		t.Run(name, func(t *testing.T) {
			var served, rejected atomic.Int64
			w := newFakeWarmer(t, func(row string, _ uint64, response *fasthttp.Response) {
				if isRejected() {
					rejected.Add(1)
					response.SetBodyString(errorBody)
				} else {
					served.Add(1)
					response.SetBodyString(`{"data":{"id":` + row + `}}`)
				}
			})
			if reads, err := w.readAllRows(t.Context()); err != nil || reads != 600 || served.Load() != 600 || rejected.Load() == 0 {
				t.Errorf("%s: %d reads, %d served, %d rejected: %v", name, reads, served.Load(), rejected.Load(), err)
			}
			assertMatch(t, w, 5, errorBody, unrecognised)
			assertMatch(t, w, 5, `{"data":{"id":6}}`, expected)
		})
	}
}

func TestWarmUpSamplesMissesOfPartlyPreheatedService(t *testing.T) {
	var isCached sync.Map
	w := newFakeWarmer(t, func(row string, _ uint64, response *fasthttp.Response) {
		cachedAt := "null"
		if _, wasRead := isCached.Swap(row, true); wasRead || len(row) < 3 {
			cachedAt = `"noon"`
		}
		response.SetBodyString(`{"id":` + row + `,"cached_at":` + cachedAt + `}`)
	})
	if _, err := w.readAllRows(t.Context()); err != nil {
		t.Fatal(err)
	}
	assertMatch(t, w, 5, `{"id":6,"cached_at":null}`, expected)
}

func TestWarmUpPassesReachEveryInstance(t *testing.T) {
	var mu sync.Mutex
	readCounts := [2]map[string]int{{}, {}}
	w := newFakeWarmer(t, func(row string, instance uint64, _ *fasthttp.Response) {
		mu.Lock()
		defer mu.Unlock()
		readCounts[instance][row]++
	})
	_, err := w.readAllRows(t.Context())
	if err := errors.Join(err, w.readThroughOtherInstances(t.Context()), w.rereadFirstRows(t.Context())); err != nil {
		t.Fatal(err)
	}
	for instance, counts := range readCounts {
		if len(counts) != 600 || counts["1"] != 2 || counts["32"] != 2 || counts["33"] != 1 {
			t.Errorf("instance %d: %d rows; rows 1, 32 and 33 were read %d, %d and %d times", instance, len(counts), counts["1"], counts["32"], counts["33"])
		}
	}
}

func TestRowsOutsideTheSampleMayDiffer(t *testing.T) {
	var reads atomic.Int64
	w := newFakeWarmer(t, func(row string, _ uint64, response *fasthttp.Response) {
		reads.Add(1)
		response.SetBodyString(`{"id":` + row + `,"note":"a"}`)
	})
	if err := w.readSampleRows(t.Context()); err != nil || reads.Load() != maxSampledRows {
		t.Fatalf("%d reads: %v", reads.Load(), err)
	}
	const unsampledRow = 252
	assertMatch(t, w, 599, `{"id":6,"note":null}`, changed)
	assertMatch(t, w, unsampledRow, `{"id":6,"note":null}`, expected)
	assertMatch(t, w, unsampledRow, `{"error":"busy"}`, unrecognised)
}

func BenchmarkShapeCompare(b *testing.B) {
	for name, text := range map[string]string{"json": `{"id":7,"version":1,"value":"` + strings.Repeat("a", 256) + `"}`, "html": renderProduct(1, 1, "Thu")} {
		b.Run(name, func(b *testing.B) {
			var s shape
			var response fasthttp.Response
			response.SetBodyString(text)
			s.addSample(0, readBody(&response))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				s.compare(readBody(&response))
			}
		})
	}
}
