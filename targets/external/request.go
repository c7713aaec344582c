package external

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/trace"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
)

// template is part of a request, split at its placeholders: segments[1], segments[3] and so on.
type template struct {
	segments []string
	escape   func(string) string
}

var placeholderPattern = regexp.MustCompile(`\{(key|version|value)\}`)

func newLiteral(source string) template { return template{segments: []string{source}} }

func parsePlaceholders(source string, escape func(string) string) template {
	t, placeholders := template{escape: escape}, placeholderPattern.FindAllString(source, -1)
	for i, segment := range placeholderPattern.Split(source, -1) {
		if t.segments = append(t.segments, segment); i < len(placeholders) {
			t.segments = append(t.segments, placeholders[i])
		}
	}
	return t
}

func (t template) appendExpanded(dst []byte, call *targets.Call) []byte {
	for i, segment := range t.segments {
		switch {
		case i%2 == 0:
			dst = append(dst, segment...)
		case segment == "{key}":
			dst = append(dst, t.escape(string(call.Key))...)
		case segment == "{version}":
			dst = strconv.AppendInt(dst, call.Version, 10)
		default: // a value has only letters, digits and dots
			dst = append(dst, call.Value...)
		}
	}
	return dst
}

func escapeNothing(key string) string { return key }

func escapeJSON(key string) string {
	quoted, _ := json.Marshal(key) // encoding a string cannot fail
	return string(quoted[1 : len(quoted)-1])
}

// escapeKeyAsPath lets the keys of an access log, which are paths already, be sent as they were logged.
func escapeKeyAsPath(key string) string {
	if rest, isPath := strings.CutPrefix(key, "/"); isPath {
		return escapeUnsendable(rest)
	}
	return url.PathEscape(key)
}

// escapeUnsendable percent-encodes only the bytes that would end a request's path.
func escapeUnsendable(path string) string {
	escaped := make([]byte, 0, len(path))
	for _, c := range []byte(path) {
		if c <= ' ' || c == '#' || c == unicode.MaxASCII {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

func isSendable(path string) bool {
	return !strings.ContainsFunc(path, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) })
}

type header struct {
	name  string
	value template
}

// request is one kind of request, compiled into templates.
type request struct {
	method string
	// origin is the scheme, host and leading path of target.url. It is empty for a command's instances.
	origin            string
	path, query, body template
	headers           []header
	// sendsKeyHost is true if a key may be an absolute URL, whose host goes in the Host header.
	sendsKeyHost bool
	// hasKey is false if the request names no row.
	hasKey        bool
	responsePaths scenarios.ResponsePaths
	classifier    classifier
	shape         shape
}

func (r *request) encode(call *targets.Call, httpRequest *fasthttp.Request) {
	var host string
	if r.sendsKeyHost {
		var path string
		host, path = trace.SplitKey(string(call.Key))
		call = &targets.Call{Key: []byte(path), Version: call.Version, Value: call.Value}
	}
	buffer := r.query.appendExpanded(r.path.appendExpanded(append(make([]byte, 0, 256), r.origin...), call), call)
	httpRequest.SetRequestURIBytes(buffer)
	httpRequest.Header.SetMethod(r.method)
	for _, h := range r.headers {
		buffer = h.value.appendExpanded(buffer[:0], call)
		httpRequest.Header.AddBytesV(h.name, buffer)
	}
	if host != "" {
		httpRequest.Header.SetHost(host)
	}
	httpRequest.UseHostHeader, httpRequest.URI().DisablePathNormalizing = true, true
	if buffer = r.body.appendExpanded(buffer[:0], call); len(buffer) > 0 {
		httpRequest.SetBody(buffer)
	}
}

// compiler holds the settings that all of a target's requests share.
type compiler struct {
	origin  string
	headers http.Header
	target  *scenarios.Target
	// variables include the session's captures, which pathVariables has URL-encoded.
	variables, pathVariables map[string]string
	cookies                  []string
	// sendsKeyHosts is recordings.HasSeveralHosts.
	sendsKeyHosts bool
}

func newCompiler(target *scenarios.Target, variables map[string]string, s session) (*compiler, error) {
	c := &compiler{
		headers: http.Header{"User-Agent": {defaultUserAgent}}, target: target,
		variables: map[string]string{}, pathVariables: map[string]string{}, cookies: s.listCookies(),
	}
	maps.Copy(c.variables, variables)
	maps.Copy(c.pathVariables, variables)
	for name, value := range s.Captures {
		c.variables[name], c.pathVariables[name] = value, url.QueryEscape(value)
	}
	if base, err := url.Parse(target.URL); err == nil && base.Host != "" {
		c.origin = base.Scheme + "://" + base.Host + strings.TrimSuffix(base.EscapedPath(), "/")
		c.headers.Set("Host", base.Host)
		if password, _ := base.User.Password(); base.User != nil {
			c.headers.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(base.User.Username()+":"+password)))
		}
	}
	if err := c.setHeaders(c.headers, target.Headers); err != nil {
		return nil, fmt.Errorf("target.headers: %w", err)
	}
	return c, nil
}

func (c *compiler) setHeaders(headers http.Header, configured map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		value, err := scenarios.Expand(configured[name], c.variables)
		if err != nil {
			return err
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("a variable puts a line break or another control character in %s", name)
		}
		headers.Set(name, value)
	}
	return nil
}

func (c *compiler) compile(configured *scenarios.Request) (*request, error) {
	headers := c.headers.Clone()
	target, pathErr := scenarios.Expand(configured.Path, c.pathVariables)
	body, bodyErr := scenarios.Expand(configured.Body, c.variables)
	if err := cmp.Or(pathErr, bodyErr, c.setHeaders(headers, configured.Headers)); err != nil {
		return nil, err
	}
	if !isSendable(target) || strings.HasPrefix(target, "//") {
		return nil, errors.New("a variable puts a space, a control character or a second leading / in the path")
	}
	if body != "" && headers.Get("Content-Type") == "" {
		headers.Set("Content-Type", "application/json")
	}
	path, _, _ := strings.Cut(target, "?")
	r := &request{
		method: configured.Method, origin: c.origin, hasKey: configured.ContainsPlaceholder("{key}"),
		path: parsePlaceholders(path, url.PathEscape), query: parsePlaceholders(target[len(path):], url.QueryEscape), body: parsePlaceholders(body, selectEscaper(headers.Get("Content-Type"))),
		headers:    c.listHeaders(headers, func(value string) template { return parsePlaceholders(value, escapeNothing) }),
		classifier: newClassifier(c.target, configured.Responses),
	}
	if target == loggedPath {
		r.path.escape, r.sendsKeyHost = escapeKeyAsPath, c.sendsKeyHosts
	}
	if paths := configured.Answer; paths != nil {
		r.responsePaths = *paths
	}
	return r, nil
}

func selectEscaper(contentType string) func(string) string {
	switch contentType = strings.ToLower(contentType); {
	case strings.Contains(contentType, "json"):
		return escapeJSON
	case strings.Contains(contentType, "x-www-form-urlencoded"):
		return url.QueryEscape
	default:
		return escapeNothing
	}
}

// listHeaders adds the session's cookies. They replace any of the same name, such as a targets file recorded.
func (c *compiler) listHeaders(headers http.Header, parse func(string) template) (list []header) {
	if len(c.cookies) > 0 {
		cookies := slices.DeleteFunc(strings.Split(strings.Join(headers.Values("Cookie"), ";"), ";"), func(cookie string) bool {
			name, _, _ := strings.Cut(strings.TrimSpace(cookie), "=")
			return name == "" || slices.ContainsFunc(c.cookies, func(own string) bool { return strings.HasPrefix(own, name+"=") })
		})
		headers.Set("Cookie", strings.Join(append(cookies, c.cookies...), "; "))
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		for _, value := range headers[name] {
			list = append(list, header{name, parse(value)})
		}
	}
	return list
}
