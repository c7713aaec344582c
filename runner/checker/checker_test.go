package checker

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

var (
	rows    = dataset.Set{Rows: 10, Sizes: scenarios.SizeRange{Min: 20, Max: 40}}
	present = dataset.Key{Index: 3}
	absent  = dataset.Key{Kind: dataset.Absent, Index: 3}
	invalid = dataset.Key{Kind: dataset.Invalid, Index: 3}

	notFound = targets.Response{Status: targets.NotFound}
)

func newRowResponse(key dataset.Key, version int64) targets.Response {
	return targets.Response{Status: targets.OK, Version: version, Value: rows.AppendValue(nil, rows.ID(key), version)}
}

func (c *Checker) checkRead(key dataset.Key, response targets.Response, sentAt time.Duration) CheckResult {
	return c.CheckRead(key, &targets.Call{Key: rows.AppendKey(nil, key)}, &response, sentAt)
}

// write is a complete write, whose response arrives at the given time.
type write struct {
	op     scenarios.Op
	status targets.Status
	at     time.Duration
}

func (c *Checker) checkWrite(key dataset.Key, w write) CheckResult {
	return c.CheckWrite(key, &targets.Call{Op: w.op, Version: c.BeginWrite(w.op, key)}, w.status, w.at)
}

func TestReads(t *testing.T) {
	const sentAt = 10
	update := func(at time.Duration) write { return write{scenarios.Update, targets.OK, at} }
	insert, remove := write{scenarios.Insert, targets.OK, 4}, write{scenarios.Delete, targets.OK, 6}
	timedOut := func(op scenarios.Op) []write { return []write{{op, targets.TimedOut, 2}} }
	fresh, wrong := CheckResult{Outcome: record.Fresh}, CheckResult{Outcome: record.Wrong}
	stale := func(by time.Duration) CheckResult { return CheckResult{Outcome: record.Stale, StaleBy: by} }
	emptyResponse := targets.Response{Status: targets.OK}
	withBody := func(match targets.BodyMatch) targets.Response {
		return targets.Response{Status: targets.OK, Body: match}
	}
	unrecognised := CheckResult{Outcome: record.Error, Unrecognised: true}

	for name, test := range map[string]struct {
		key      dataset.Key
		writes   []write
		response targets.Response
		want     CheckResult
	}{
		"the row":                            {present, nil, newRowResponse(present, 1), fresh},
		"another row's value":                {present, nil, newRowResponse(dataset.Key{Index: 4}, 1), wrong},
		"another row's id":                   {present, nil, targets.Response{Status: targets.OK, Key: []byte("7")}, wrong},
		"an empty value":                     {present, nil, targets.Response{Status: targets.OK, Version: 1, Value: []byte{}}, wrong},
		"an unreadable body":                 {present, nil, targets.Response{Status: targets.OK, Unparsable: true}, wrong},
		"a version never written":            {present, []write{update(1)}, newRowResponse(present, 3), wrong},
		"404 for a row that always existed":  {present, []write{update(1)}, notFound, wrong},
		"400 for a good id":                  {present, nil, targets.Response{Status: targets.Malformed}, wrong},
		"400 for an absent id":               {absent, nil, targets.Response{Status: targets.Malformed}, wrong},
		"replaced":                           {present, []write{update(3)}, newRowResponse(present, 1), stale(7)},
		"replaced twice":                     {present, []write{update(3), update(8)}, newRowResponse(present, 1), stale(7)},
		"replaced by the second":             {present, []write{update(3), update(8)}, newRowResponse(present, 2), stale(2)},
		"replaced after the read was sent":   {present, []write{update(11)}, newRowResponse(present, 1), fresh},
		"a lost write that happened":         {present, timedOut(scenarios.Update), newRowResponse(present, 2), fresh},
		"a lost write that did not":          {present, timedOut(scenarios.Update), newRowResponse(present, 1), fresh},
		"deleted":                            {present, []write{remove}, notFound, fresh},
		"served after its delete":            {present, []write{remove}, newRowResponse(present, 1), stale(4)},
		"a lost delete that happened":        {present, timedOut(scenarios.Delete), notFound, fresh},
		"absent":                             {absent, nil, notFound, fresh},
		"a row never inserted":               {absent, nil, newRowResponse(absent, 1), wrong},
		"inserted":                           {absent, []write{insert}, newRowResponse(absent, 1), fresh},
		"404 after its insert":               {absent, []write{insert}, notFound, stale(6)},
		"a lost insert that happened":        {absent, timedOut(scenarios.Insert), newRowResponse(absent, 1), fresh},
		"400 for a malformed id":             {invalid, nil, targets.Response{Status: targets.Malformed}, fresh},
		"404 for a malformed id":             {invalid, nil, notFound, fresh},
		"a row for a malformed id":           {invalid, nil, emptyResponse, wrong},
		"no version shown":                   {present, []write{update(3)}, emptyResponse, fresh},
		"no version shown, but deleted":      {present, []write{remove}, emptyResponse, stale(4)},
		"no version shown, but absent":       {absent, nil, emptyResponse, wrong},
		"a changed body with no write":       {present, nil, withBody(targets.BodyChanged), unrecognised},
		"a changed body after a write":       {present, timedOut(scenarios.Update), withBody(targets.BodyChanged), fresh},
		"an unrecognised body after a write": {present, timedOut(scenarios.Update), withBody(targets.BodyUnrecognised), unrecognised},
		"an unrecognised body with no key":   {present, nil, targets.Response{Status: targets.OK, Keyless: true, Body: targets.BodyUnrecognised}, unrecognised},
		"shed":                               {present, nil, targets.Response{Status: targets.Shed}, CheckResult{Outcome: record.Shed}},
		"a fallback":                         {absent, nil, targets.Response{Status: targets.Degraded}, CheckResult{Outcome: record.Degraded}},
		"failed":                             {present, nil, targets.Response{}, CheckResult{Outcome: record.Error}},
	} {
		c := New(rows)
		for _, w := range test.writes {
			c.checkWrite(test.key, w)
		}
		if got := c.checkRead(test.key, test.response, sentAt); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestWrites(t *testing.T) {
	for name, test := range map[string]struct {
		key    dataset.Key
		writes []write
		want   record.Outcome // of the last
	}{
		"404 for an update":       {present, []write{{op: scenarios.Update, status: targets.NotFound}}, record.Wrong},
		"404 for a first delete":  {present, []write{{op: scenarios.Delete, status: targets.NotFound}}, record.Wrong},
		"409 for a first insert":  {absent, []write{{op: scenarios.Insert, status: targets.Exists}}, record.Wrong},
		"404 after a delete":      {present, []write{{op: scenarios.Delete}, {op: scenarios.Update, status: targets.NotFound}}, record.Fresh},
		"404 for a second delete": {present, []write{{op: scenarios.Delete}, {op: scenarios.Delete, status: targets.NotFound}}, record.Fresh},
		"409 for a second insert": {absent, []write{{op: scenarios.Insert}, {op: scenarios.Insert, status: targets.Exists}}, record.Fresh},
	} {
		c := New(rows)
		var got CheckResult
		for _, w := range test.writes {
			got = c.checkWrite(test.key, w)
		}
		if got.Outcome != test.want {
			t.Errorf("%s: got %v, want %v", name, got.Outcome, test.want)
		}
	}
}

// model is one row of a correct database, with requests that are sent, applied and completed in any order.
type model struct {
	checker    *Checker
	key        dataset.Key
	now        time.Duration
	state      int64
	acked      int64 // the newest state acknowledged to the checker
	pending    []*modelRequest
	pastStates []int64
}

type modelRequest struct {
	call          targets.Call
	sentAt        time.Duration
	ackedAtSend   int64
	applied       bool
	status        targets.Status
	observedState int64
}

func (m *model) sendRequest(op scenarios.Op) {
	request := &modelRequest{call: targets.Call{Op: op}, sentAt: m.now, ackedAtSend: m.acked}
	if op != scenarios.Read {
		request.call.Version = m.checker.BeginWrite(op, m.key)
	}
	m.pending = append(m.pending, request)
}

func (m *model) applyRequest(r *modelRequest) {
	r.applied, r.status, r.observedState = true, targets.OK, m.state
	switch {
	case r.call.Op == scenarios.Read:
	case r.call.Op == scenarios.Insert && m.state != notInserted:
		r.status = targets.Exists
	case m.state == deleted:
		r.status = targets.NotFound
	default:
		m.state = max(m.state, r.call.Version)
		m.pastStates = append(m.pastStates, m.state)
	}
}

func (m *model) checkState(r *modelRequest, state int64) record.Outcome {
	if state == notInserted || state == deleted {
		return m.checker.checkRead(m.key, notFound, r.sentAt).Outcome
	}
	return m.checker.checkRead(m.key, newRowResponse(m.key, state), r.sentAt).Outcome
}

func (m *model) completeRequest(t *rapid.T, r *modelRequest) {
	if r.call.Op != scenarios.Read {
		if r.status == targets.OK {
			m.acked = max(m.acked, r.call.Version)
		}
		if got := m.checker.CheckWrite(m.key, &r.call, r.status, m.now).Outcome; got != record.Fresh {
			t.Fatalf("a correct %s has outcome %v, want fresh", r.call.Op, got)
		}
		return
	}
	if got := m.checkState(r, r.observedState); got != record.Fresh {
		t.Fatalf("a correct read of state %d has outcome %v, want fresh", r.observedState, got)
	}
	// A faulty cache could have returned any past state of the row.
	for _, pastState := range m.pastStates {
		if got := m.checkState(r, pastState); (got == record.Stale) != (pastState < r.ackedAtSend) || got == record.Wrong {
			t.Fatalf("state %d has outcome %v, with state %d acknowledged before the read was sent", pastState, got, r.ackedAtSend)
		}
	}
}

func TestAnyInterleavingPassesCorrectReadsAndDetectsStaleReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{checker: New(rows), key: rapid.SampledFrom([]dataset.Key{present, absent}).Draw(t, "key")}
		m.state = newHistory(m.key).maxVersion
		m.pastStates = []int64{m.state}
		ops := []scenarios.Op{scenarios.Read, scenarios.Insert}
		if m.key == present {
			ops = []scenarios.Op{scenarios.Read, scenarios.Read, scenarios.Update, scenarios.Update, scenarios.Update, scenarios.Delete}
		}
		for range 150 {
			m.now++
			next := rapid.IntRange(0, len(m.pending)).Draw(t, "next")
			switch {
			case next == len(m.pending):
				m.sendRequest(rapid.SampledFrom(ops).Draw(t, "op"))
			case !m.pending[next].applied:
				m.applyRequest(m.pending[next])
			default:
				if isLost := rapid.IntRange(0, 9).Draw(t, "lost") == 9; !isLost {
					m.completeRequest(t, m.pending[next])
				}
				m.pending = append(m.pending[:next], m.pending[next+1:]...)
			}
		}
	})
}
