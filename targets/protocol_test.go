package targets

import "testing"

func TestMapHTTPStatus(t *testing.T) {
	for want, codes := range map[Status][]int{
		OK:        {200, 201, 204, 299},
		NotFound:  {404, 410},
		Exists:    {409},
		Malformed: {400, 422},
		Shed:      {429, 503},
		TimedOut:  {504},
		Failed:    {0, 199, 300, 302, 401, 403, 500, 502},
	} {
		for _, code := range codes {
			if got := MapHTTPStatus(code); got != want {
				t.Errorf("MapHTTPStatus(%d) = %d, want %d", code, got, want)
			}
		}
	}
}
