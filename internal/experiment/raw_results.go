package experiment

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/runner"
	"github.com/cachequake/cachequake/runner/load"
)

// rawResults writes one trial's requests in vegeta's format, stamped with their due times.
type rawResults struct {
	plan   runner.Plan
	attack string
	file   *os.File
	buffer *bufio.Writer

	mu      sync.Mutex
	encoder vegeta.Encoder
	err     error
}

func newRawResults(file *os.File, plan runner.Plan) *rawResults {
	buffer := bufio.NewWriterSize(file, 256<<10)
	attack := plan.Strategy
	if plan.Repeat > 0 { // vegeta plot treats results with the same attack name as one sequence
		attack = fmt.Sprintf("%s #%d", attack, plan.Repeat+1)
	}
	return &rawResults{plan: plan, attack: attack, file: file, buffer: buffer, encoder: vegeta.NewEncoder(buffer)}
}

func (r *rawResults) add(origin time.Time, result *load.Result) {
	raw := vegeta.Result{
		Attack:    r.attack,
		Seq:       result.Seq,
		Code:      uint16(result.Code),
		Timestamp: origin.Add(result.Due),
		Latency:   result.Latency,
		BytesIn:   uint64(result.BytesIn),
		Method:    strings.ToUpper(string(result.Op)),
		URL:       r.plan.Scenario.Traffic[result.Stream].Name,
	}
	if result.Outcome != record.Fresh {
		raw.Error = result.Outcome.String()
	}
	if result.Outcome == record.Timeout { // the caller did not see a status that arrived after the deadline
		raw.Code = 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = r.encoder.Encode(&raw)
	}
}

// save adds the requests to the run. Their trial must have been added already.
func (r *rawResults) save(writer *record.Writer) error {
	if err := cmp.Or(r.err, r.buffer.Flush()); err != nil {
		return err
	}
	return writer.AddRaw(r.plan.Strategy, r.file)
}
