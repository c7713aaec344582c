package mysql

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/record"
)

// encodePackets frames a payload, in several packets from 16 MB on.
func encodePackets(sequence byte, payload string) (wire []byte) {
	for ; ; sequence++ {
		length := min(len(payload), maxPayloadLength)
		wire = append(append(wire, byte(length), byte(length>>8), byte(length>>16), sequence), payload[:length]...)
		if payload = payload[length:]; length < maxPayloadLength {
			return wire
		}
	}
}

type testConnection struct {
	*testing.T
	responseScanner
}

func newTestConnection(t *testing.T, capabilities uint32) *testConnection {
	s := newSession(capabilities, 0)
	s.hasHandshake = true
	return &testConnection{t, responseScanner{session: s, lastSequence: 2}}
}

func (c *testConnection) send(sequence byte, payload string) []backend.Statement {
	c.Helper()
	wire := encodePackets(sequence, payload)
	request, err := readMessage(bytes.NewReader(wire), nil)
	if err != nil || !bytes.Equal(request.wire, wire) {
		c.Fatalf("read %d of %d bytes: %v", len(request.wire), len(wire), err)
	}
	statements, err := c.session.parseRequest(request)
	if err != nil {
		c.Fatal(err)
	}
	return statements
}

func (c *testConnection) expectCharged(payload string, want ...string) {
	c.Helper()
	if got := listFingerprints(c.send(0, payload)); !slices.Equal(got, want) {
		c.Errorf("%.60q: got %q, want %q", payload, got, want)
	}
}

// respond delivers a response's first packet a byte at a time, as TCP may.
func (c *testConnection) respond(payload string) {
	for chunk := range slices.Chunk(encodePackets(1, payload), 1) {
		c.scan(chunk)
	}
}

func (c *testConnection) respondPrepared(id string) {
	c.respond("\x00" + id + strings.Repeat("\x00", 7))
}

const (
	firstID, secondID = "\x07\x00\x00\x00", "\x09\x00\x00\x00"
	// executeOptions are the flags and the iteration count.
	executeOptions = "\x00\x01\x00\x00\x00"
)

func TestPreparedStatementsAreTrackedByID(t *testing.T) {
	c := newTestConnection(t, 0)
	c.expectCharged("\x16SELECT 1")
	c.expectCharged("\x17\xff\xff\xff\xff" + executeOptions)
	c.expectCharged("\x16SELECT v FROM missing")
	c.expectCharged("\x16SELECT v FROM t")
	c.expectCharged("\x17\xff\xff\xff\xff"+executeOptions, "SELECT v FROM t")
	c.respondPrepared(firstID)
	c.respond("\x01")
	c.respond("\xff\x7a\x04#42S02no such table")
	c.respondPrepared(secondID)
	c.expectCharged("\x17" + firstID + executeOptions)
	c.expectCharged("\x17"+secondID+executeOptions, "SELECT v FROM t")
	c.expectCharged("\x19" + firstID)
	c.expectCharged("\x17"+firstID+executeOptions, record.OtherQueries)
}

func TestArgumentHashCoversOnlyArguments(t *testing.T) {
	c := newTestConnection(t, clientQueryAttributes)
	for _, id := range []string{firstID, secondID} {
		c.send(0, "\x16SELECT v FROM t WHERE id = ?")
		c.respondPrepared(id)
	}
	hash := func(payload string) uint64 { return c.send(0, payload)[0].ArgumentHash }
	const types = "\x01" + "\x01\x00\x00" + "\xfe\x00\x05trace" // a TINY parameter and a STRING attribute
	first := hash("\x17" + firstID + executeOptions + "\x02\x00" + types + "\x2a\x01a")
	if hash("\x17"+secondID+executeOptions+"\x02\x00"+types+"\x2a\x01b") != first || hash("\x17"+firstID+executeOptions+"\x02\x00\x00\x2a\x01c") != first {
		t.Error("the hash depends on the statement id, an attribute or whether types were sent")
	}
	if hash("\x17"+firstID+executeOptions+"\x02\x00\x00\x2b\x01a") == first {
		t.Error("different parameters have the same hash")
	}
	const query = "\x03\x00\x01SELECT v FROM t WHERE id = "
	if hash(query+"1 /* a */") != hash(query+"1 /* b */") || hash(query+"1") == hash(query+"2") {
		t.Error("the hash of a text query must depend on its literals alone")
	}
}

func TestQueryAttributesAreSkipped(t *testing.T) {
	c := newTestConnection(t, clientQueryAttributes)
	const attributes = "\x01\x01" + "\x00\x01" + "\xfe\x00\x05trace" + "\x07canary'"
	c.expectCharged("\x03"+attributes+"SELECT v FROM t", "SELECT v FROM t")
	c.expectCharged("\x03" + attributes + "COMMIT")
}

func TestStatementAfter16MBIsCharged(t *testing.T) {
	newTestConnection(t, 0).expectCharged("\x03SET @a = '"+strings.Repeat("x", maxPayloadLength)+"'; SELECT v FROM t", "SELECT v FROM t")
}

func TestLocalFileContentIsNotACommand(t *testing.T) {
	c := newTestConnection(t, 0)
	for _, sequence := range []byte{254, 255, 0} {
		if got := c.send(sequence, "\x03canary"); got != nil {
			t.Errorf("sequence %d: got %+v", sequence, got)
		}
	}
}

func TestNoBackslashEscapesFollowsTheServerStatus(t *testing.T) {
	c := newTestConnection(t, 0)
	c.respond("\x00\x00\x00\x02\x02\x00\x00")
	c.expectCharged("\x03"+`SELECT v FROM t WHERE a = 'x\' AND b = 'canary'`, "SELECT v FROM t WHERE a = ? AND b = ?")
}

func TestTLSAndCompressionAreNotOffered(t *testing.T) {
	greeting := []byte("\x0a8.4.2\x00" + "idid" + "saltsalt\x00" + "\xff\xff" + "\xff\x02\x00" + "\xff\xff" + "\x15")
	capabilities, status := rewriteGreeting(greeting)
	if capabilities != 0xfbfff7df || status != 2 || !bytes.HasSuffix(greeting, []byte("\xdf\xf7\xff\x02\x00\xff\xfb\x15")) {
		t.Errorf("got capabilities %#x, status %d, greeting %q", capabilities, status, greeting)
	}
	for _, flags := range []string{"\x20\x02\x00\x00", "\x00\x0a\x00\x00", "\x00\x02\x00\x04"} {
		if _, err := newSession(capabilities, status).parseRequest(message{payload: []byte(flags), firstSequence: 1}); !errors.Is(err, errOpaqueProtocol) {
			t.Errorf("client flags %q: got %v", flags, err)
		}
	}
}
