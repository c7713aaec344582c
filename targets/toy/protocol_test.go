package toy

import (
	"reflect"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

func TestDecodeParsesResponse(t *testing.T) {
	const read = scenarios.Read
	value := []byte("v")
	for name, test := range map[string]struct {
		op   scenarios.Op
		head responseHead
		body []byte
		want targets.Response
	}{
		"miss":                {read, responseHead{200, "3", ""}, value, targets.Response{Status: targets.OK, Version: 3, Value: value}},
		"hit":                 {read, responseHead{200, "3", "hit"}, value, targets.Response{Status: targets.OK, Version: 3, Value: value, Hit: true}},
		"empty value":         {read, responseHead{200, "3", ""}, nil, targets.Response{Status: targets.OK, Version: 3, Value: []byte{}}},
		"version 0":           {read, responseHead{200, "0", ""}, value, targets.Response{Status: targets.OK, Value: value, Unparsable: true}},
		"null marker":         {read, responseHead{404, "", "hit"}, value, targets.Response{Status: targets.NotFound, Hit: true}},
		"fallback":            {read, responseHead{200, "0", "degraded"}, nil, targets.Response{Status: targets.Degraded}},
		"shed request":        {read, responseHead{code: 503}, value, targets.Response{Status: targets.Shed}},
		"write, with no body": {scenarios.Update, responseHead{code: 200}, nil, targets.Response{Status: targets.OK}},
	} {
		var response fasthttp.Response
		response.SetStatusCode(test.head.code)
		response.Header.Set("X-Version", test.head.version)
		response.Header.Set("X-Cache", test.head.cache)
		response.SetBodyRaw(test.body)
		if got := (Protocol{}).Decode(&targets.Call{Op: test.op}, &response); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestDecodeRejectsMissingVersion(t *testing.T) {
	if got := (Protocol{}).Decode(&targets.Call{Op: scenarios.Read}, &fasthttp.Response{}); !got.Unparsable {
		t.Errorf("got %+v, want Unparsable", got)
	}
}

func TestEncodedWriteReachesStore(t *testing.T) {
	instance := startInstance(t, "none")
	for _, want := range []dataset.Write{
		{Op: scenarios.Update, ID: 7, Version: 4, Value: []byte("updated")},
		{Op: scenarios.Insert, ID: 7, Version: 1, Value: []byte("inserted")},
		{Op: scenarios.Delete, ID: 7},
	} {
		var request fasthttp.Request
		call := targets.Call{Op: want.Op, Key: []byte(presentKey), Version: want.Version, Value: want.Value, Deadline: time.Now().Add(time.Minute)}
		Protocol{}.Encode(&call, &request)
		if response := instance.sendRequest(&request); len(instance.writes) != 1 {
			t.Fatalf("%s: got status %d and %d writes, want 1 write", want.Op, response.StatusCode(), len(instance.writes))
		}
		got := <-instance.writes
		if got.Op != want.Op || got.ID != want.ID || got.Op != scenarios.Delete && !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestRequestContextHasEncodedStreamAndDeadline(t *testing.T) {
	var request fasthttp.Request
	Protocol{}.Encode(&targets.Call{Op: scenarios.Read, Stream: 2, Deadline: time.Unix(100, 500)}, &request)
	ctx := newRequestContext(&request.Header, time.Minute)
	if got := ctx.Value(streamKey{}); got != 2 {
		t.Errorf("got stream %v, want 2", got)
	}
	if got, _ := ctx.Deadline(); !got.Equal(time.Unix(100, 1000)) {
		t.Errorf("got deadline %v, want the call's, rounded up to a microsecond", got)
	}
}
