package toy

import (
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

// HeaderBytes is a read buffer size that holds any response's headers and a typical value.
const HeaderBytes = 2 << 10

// Protocol is the client side of the toy service's wire format.
type Protocol struct{}

// GracePeriod is long enough for the 504 that the service sends at the deadline. Waiting
// for it keeps the connection reusable; otherwise an outage would open thousands per second.
func (Protocol) GracePeriod() time.Duration { return 100 * time.Millisecond }

// Encode implements targets.Protocol.
func (Protocol) Encode(call *targets.Call, request *fasthttp.Request) {
	var buffer [64]byte
	header := &request.Header
	header.SetRequestURIBytes(append(append(buffer[:0], itemsPath...), call.Key...))
	// Rounded up, so that the service never times out before the client.
	header.AddBytesV(deadlineHeader, strconv.AppendInt(buffer[:0], call.Deadline.UnixMicro()+1, 10))
	if call.Stream > 0 {
		header.AddBytesV(streamHeader, strconv.AppendInt(buffer[:0], int64(call.Stream), 10))
	}
	switch call.Op {
	case scenarios.Read:
		return
	case scenarios.Delete:
		header.SetMethod(fasthttp.MethodDelete)
		return
	case scenarios.Update:
		header.SetMethod(fasthttp.MethodPut)
	case scenarios.Insert:
		header.SetMethod(fasthttp.MethodPost)
	}
	header.AddBytesV(versionHeader, strconv.AppendInt(buffer[:0], call.Version, 10))
	request.SetBodyRaw(call.Value)
}

// Decode implements targets.Protocol.
func (Protocol) Decode(call *targets.Call, response *fasthttp.Response) targets.Response {
	cacheStatus := string(response.Header.Peek(cacheHeader))
	if cacheStatus == cacheDegraded {
		return targets.Response{Status: targets.Degraded}
	}
	decoded := targets.Response{Status: targets.MapHTTPStatus(response.StatusCode()), Hit: cacheStatus == cacheHit}
	if decoded.Status == targets.OK && call.Op == scenarios.Read {
		version, _ := fasthttp.ParseUint(response.Header.Peek(versionHeader))
		// Never nil, so that an empty value is checked like any other.
		decoded.Value = []byte{}
		if body := response.Body(); body != nil {
			decoded.Value = body
		}
		decoded.Version, decoded.Unparsable = int64(version), version <= 0
	}
	return decoded
}
