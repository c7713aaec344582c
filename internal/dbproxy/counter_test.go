package dbproxy

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/backend/mysql"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

// executeSQL charges sql as a connection would, with no capacity enforced.
func executeSQL(t *testing.T, p *Proxy, sql string) {
	t.Helper()
	const emptyPacket, comQuery = "\x00\x00\x00\x00", "\x03"
	client := bytes.NewBufferString(emptyPacket + string([]byte{byte(1 + len(sql)), 0, 0, 0}) + comQuery + sql)
	framer, err := mysql.Engine{}.NewFramer(client, strings.NewReader(emptyPacket))
	if err != nil {
		t.Fatal(err)
	}
	var statements []backend.Statement
	for range 2 { // the handshake, and then the query
		if _, err := framer.ReadRequest(); err != nil {
			t.Fatal(err)
		}
		if statements, err = framer.ParseRequest(); err != nil {
			t.Fatal(err)
		}
	}
	if !(&connection{proxy: p}).charge(t.Context(), statements) {
		t.Fatalf("%q was not charged", sql)
	}
}

func TestQueriesAreCountedByPhase(t *testing.T) {
	const loadQuery, sessionQuery = "SELECT v FROM t WHERE id = ?", "SELECT v FROM sessions"
	var p Proxy
	p.ResetQueries(scenarios.AuditSetup{SampleQueries: true, ExemptQueries: []string{sessionQuery}})
	executeSQL(t, &p, "CREATE TABLE t (v INT);"+sessionQuery)
	if arrivals, peak := p.ArrivalCount(), p.TakePeakConcurrency(); arrivals != 1 || peak != 1 {
		t.Errorf("got %d arrivals and a concurrency of %d, want 1 of each", arrivals, peak)
	}
	for range 2 { // the second replaces the first
		stop := p.CountWarmUp()
		executeSQL(t, &p, "SELECT v FROM t WHERE id = 9; SELECT v FROM settings")
		stop()
	}
	executeSQL(t, &p, loadQuery)
	stop := p.CountTrial()
	executeSQL(t, &p, "SELECT v FROM t WHERE id = 1; SELECT v FROM t WHERE id = 2; SELECT v FROM t WHERE id = 1")
	p.TakePeakConcurrency()
	executeSQL(t, &p, sessionQuery+"; SELECT 1")
	stop()
	want := []record.Query{
		{Fingerprint: loadQuery, Count: 3, WarmUpCount: 1, DistinctArguments: 2},
		{Fingerprint: sessionQuery, Count: 1, Exempt: true, DistinctArguments: 1},
		{Fingerprint: "SELECT v FROM settings", WarmUpCount: 1},
	}
	if got, peak := p.Queries(), p.TakePeakConcurrency(); !reflect.DeepEqual(got, want) || peak != 0 {
		t.Errorf("got %+v and a concurrency of %d, want %+v and 0", got, peak, want)
	}
	if p.ResetQueries(scenarios.AuditSetup{}); p.Queries() != nil {
		t.Errorf("the next trial starts with %+v", p.Queries())
	}
}

func TestFingerprintCountIsBounded(t *testing.T) {
	var p Proxy
	p.ResetQueries(scenarios.AuditSetup{})
	defer p.CountTrial()()
	for i := range maxFingerprints + 50 {
		executeSQL(t, &p, fmt.Sprint("SELECT v FROM shard_", i))
	}
	if got := p.Queries(); len(got) != maxFingerprints+1 || got[0].Fingerprint != record.OtherQueries || got[0].Count != 50 {
		t.Errorf("got %d fingerprints, the first %+v", len(got), got[0])
	}
}
