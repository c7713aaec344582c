package experiment

import (
	"regexp"
	"strings"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/redact"
)

// quotedError matches the error that an inconclusive reason gives in parentheses.
var quotedError = regexp.MustCompile(`(?s)^([^(]*\()(.*)(\)[^)]*)$`)

// redactTrial redacts in place the text that comes from outside the harness: keys and error messages.
// Every saved file is rendered from the result. Query fingerprints are already free of literals and comments.
func redactTrial(trial *record.Trial) {
	for _, keys := range [][]record.WeightedKey{trial.Keyspace.Hottest, trial.Keyspace.Biggest} {
		for i := range keys {
			keys[i].Key = redact.Key(keys[i].Key)
		}
	}
	for i := range trial.Events {
		if event := &trial.Events[i]; event.Failed {
			event.Detail = redact.Message(event.Detail)
		}
	}
	for i, message := range trial.InconclusiveMessages {
		switch trial.Reasons[i] {
		case record.FaultFailed:
			prefix, cause, _ := strings.Cut(message, ": ")
			trial.InconclusiveMessages[i] = prefix + ": " + redact.Message(strings.TrimSuffix(cause, ".")) + "."
		case record.SampleFailed, record.RequestsNotSent:
			if parts := quotedError.FindStringSubmatch(message); parts != nil {
				trial.InconclusiveMessages[i] = parts[1] + redact.Message(parts[2]) + parts[3]
			}
		default:
		}
	}
}
