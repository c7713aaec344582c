package backend

// Framer follows an engine's wire protocol on one connection, to tell the database proxy which statements each request runs.
type Framer interface {
	// ReadRequest returns the client's next message as it was sent. It is valid until the next call.
	ReadRequest() ([]byte, error)
	// ParseRequest returns the statements of the message that ReadRequest last returned.
	ParseRequest() ([]Statement, error)
	// ScanResponse is given the server's bytes before the client is. It runs concurrently with the other methods.
	ScanResponse(data []byte)
}

// Statement is what the database proxy needs to know of one SQL statement.
type Statement struct {
	// Fingerprint is empty unless IsChargeable.
	Fingerprint  string
	IsChargeable bool
	IsSelect     bool
	// ArgumentHash covers the literals, and once it is executed the bound parameters.
	ArgumentHash   uint64
	ParameterCount int
}
