package toy

import (
	"bytes"
	"context"
	"errors"
	"strconv"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
)

// The wire format. A row's value is the body, and the rest is in headers.
const (
	itemsPath = "/items/"
	// readyPath returns 200 once the strategy has started.
	readyPath   = "/healthz"
	metricsPath = "/metrics"
	adminPath   = "/admin/"

	versionHeader  = "X-Version"
	cacheHeader    = "X-Cache"
	streamHeader   = "X-Stream"
	deadlineHeader = "X-Deadline" // in Unix microseconds: fasthttp cannot detect a client's disconnect

	cacheHit      = "hit"
	cacheDegraded = "degraded"
)

func (s *service) newHandler() fasthttp.RequestHandler {
	adminHandler := fasthttpadaptor.NewFastHTTPHandler(s.newAdminHandler())
	return func(exchange *fasthttp.RequestCtx) {
		key, isItem := bytes.CutPrefix(exchange.RequestURI(), []byte(itemsPath))
		if !isItem {
			adminHandler(exchange)
			return
		}
		ctx := newRequestContext(&exchange.Request.Header, s.settings.Service.Timeout.Std())
		defer ctx.release()
		var err error
		switch {
		case exchange.IsGet():
			err = s.handleRead(ctx, string(key), &exchange.Response)
		case exchange.IsPut():
			err = s.handleWrite(ctx, scenarios.Update, strategies.Update, string(key), &exchange.Request)
		case exchange.IsPost():
			err = s.handleWrite(ctx, scenarios.Insert, strategies.Insert, string(key), &exchange.Request)
		case exchange.IsDelete():
			err = s.handleWrite(ctx, scenarios.Delete, strategies.Delete, string(key), &exchange.Request)
		default:
			exchange.SetStatusCode(fasthttp.StatusMethodNotAllowed)
		}
		if err != nil {
			exchange.SetStatusCode(mapErrorToStatus(ctx, err))
			exchange.SetBodyString(err.Error())
		}
	}
}

func (s *service) handleRead(ctx context.Context, key string, response *fasthttp.Response) error {
	result, err := s.cache.Get(ctx, key)
	switch {
	case result.Degraded:
		response.Header.Set(cacheHeader, cacheDegraded)
	case result.Hit:
		response.Header.Set(cacheHeader, cacheHit)
	}
	if err != nil {
		return err
	}
	var digits [20]byte
	response.Header.SetBytesV(versionHeader, strconv.AppendInt(digits[:0], result.Version, 10))
	response.SetBodyRaw(result.Value)
	return nil
}

func (s *service) handleWrite(ctx context.Context, op scenarios.Op, cacheOp strategies.Op, key string, request *fasthttp.Request) error {
	id, isID := parseID(key)
	version, err := fasthttp.ParseUint(request.Header.Peek(versionHeader))
	if !isID || err != nil && op != scenarios.Delete {
		return strategies.ErrInvalid
	}
	// The body is copied because a write can outlive its request.
	write := dataset.Write{Op: op, ID: id, Version: int64(version), Value: bytes.Clone(request.Body())}
	return s.cache.Write(ctx, key, cacheOp, func(ctx context.Context) error { return s.store.commit(ctx, write) })
}

// parseID accepts only an id's canonical form, since each other form would be a separate cache key.
func parseID(key string) (int64, bool) {
	id, err := strconv.ParseInt(key, 10, 64)
	return id, err == nil && strconv.FormatInt(id, 10) == key
}

func mapErrorToStatus(ctx context.Context, err error) int {
	switch {
	case errors.Is(err, strategies.ErrAbsent):
		return fasthttp.StatusNotFound
	case errors.Is(err, strategies.ErrInvalid):
		return fasthttp.StatusBadRequest
	case errors.Is(err, strategies.ErrExists):
		return fasthttp.StatusConflict
	case errors.Is(err, strategies.ErrShed):
		return fasthttp.StatusServiceUnavailable
	case ctx.Err() != nil:
		return fasthttp.StatusGatewayTimeout
	default:
		return fasthttp.StatusInternalServerError
	}
}
