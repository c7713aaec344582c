package mysql

import (
	"bufio"
	"io"

	"github.com/cachequake/cachequake/internal/backend"
)

// framer implements backend.Framer.
type framer struct {
	client  *bufio.Reader
	buffer  []byte
	request message
	session *session
	scanner responseScanner
}

// NewFramer implements backend.DatabaseEngine. It clears the TLS and compression flags in the server's greeting.
func (Engine) NewFramer(client io.ReadWriter, server io.Reader) (backend.Framer, error) {
	greeting, err := readMessage(server, nil)
	if err != nil {
		return nil, err
	}
	session := newSession(rewriteGreeting(greeting.payload))
	if _, err := client.Write(greeting.wire); err != nil {
		return nil, err
	}
	return &framer{client: bufio.NewReader(client), buffer: make([]byte, 2<<10), session: session, scanner: responseScanner{session: session}}, nil
}

func (f *framer) ReadRequest() (wire []byte, err error) {
	f.request, err = readMessage(f.client, f.buffer)
	return f.request.wire, err
}

func (f *framer) ParseRequest() ([]backend.Statement, error) {
	return f.session.parseRequest(f.request)
}

func (f *framer) ScanResponse(data []byte) { f.scanner.scan(data) }
