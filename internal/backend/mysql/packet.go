package mysql

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
)

const (
	headerLength = 4 // three bytes of length, then a sequence number
	// maxPayloadLength marks a packet whose payload continues in the next one.
	maxPayloadLength = 1<<24 - 1
)

// Capability flags.
const (
	clientCompress        = 1 << 5
	clientSSL             = 1 << 11
	clientZstd            = 1 << 26
	clientQueryAttributes = 1 << 27
	// opaqueCapabilities would make the statements unreadable to the proxy.
	opaqueCapabilities uint32 = clientCompress | clientSSL | clientZstd
)

// message is one payload, which takes several packets from 16 MB on.
type message struct {
	// wire is the packets as they were read. The payload of a single packet is a slice of it.
	wire, payload               []byte
	firstSequence, lastSequence byte
}

func payloadLength(header []byte) int { return int(header[0]) | int(header[1])<<8 | int(header[2])<<16 }

// readMessage reads one message, into buffer if it fits.
func readMessage(r io.Reader, buffer []byte) (message, error) {
	m := message{wire: buffer[:0]}
	for {
		start := len(m.wire)
		if err := m.readBytes(r, headerLength); err != nil {
			return message{}, err
		}
		length := payloadLength(m.wire[start:])
		m.lastSequence = m.wire[start+3]
		if err := m.readBytes(r, length); err != nil {
			return message{}, err
		}
		if part := m.wire[start+headerLength:]; start == 0 {
			m.payload, m.firstSequence = slices.Clip(part), m.lastSequence
		} else {
			m.payload = append(m.payload, part...)
		}
		if length < maxPayloadLength {
			return m, nil
		}
	}
}

func (m *message) readBytes(r io.Reader, count int) error {
	start := len(m.wire)
	m.wire = slices.Grow(m.wire, count)[:start+count]
	_, err := io.ReadFull(r, m.wire[start:])
	return err
}

// rewriteGreeting clears opaqueCapabilities in the server's first payload, and returns its capability and status flags.
func rewriteGreeting(payload []byte) (capabilities uint32, status uint16) {
	const protocolVersion = 10
	// The flags follow the server's version, the connection id, 8 bytes of salt and a filler.
	offset := bytes.IndexByte(payload, 0) + 1 + 4 + 8 + 1
	if len(payload) < offset+7 || payload[0] != protocolVersion { // an error, such as too many connections
		return 0, 0
	}
	order, low, high := binary.LittleEndian, payload[offset:], payload[offset+5:]
	capabilities = (uint32(order.Uint16(low)) | uint32(order.Uint16(high))<<16) &^ opaqueCapabilities
	order.PutUint16(low, uint16(capabilities))
	order.PutUint16(high, uint16(capabilities>>16))
	return capabilities, order.Uint16(payload[offset+3:])
}

// decoder reads the protocol's fields. Past the end of its data they are empty or 0.
type decoder struct{ rest []byte }

func (d *decoder) readBytes(count uint64) []byte {
	field := d.rest[:min(count, uint64(len(d.rest)))]
	d.rest = d.rest[len(field):]
	return field
}

func (d *decoder) readInteger(size uint64) (value uint64) {
	for i, b := range d.readBytes(size) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// readLength reads a length-encoded integer.
func (d *decoder) readLength() uint64 {
	switch first := d.readInteger(1); first {
	case 0xfc:
		return d.readInteger(2)
	case 0xfd:
		return d.readInteger(3)
	case 0xfe:
		return d.readInteger(8)
	default:
		return first
	}
}
