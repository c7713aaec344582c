package scenarios

import "time"

// AuditSetup holds the audit's trial options, which a scenario file cannot set. The zero value changes nothing.
type AuditSetup struct {
	// IsAudit disables the runner's check that the expiry was observed, since the audit makes that check.
	IsAudit bool
	// SampleQueries records each fingerprint's count over time, for calibration.
	SampleQueries bool
	// ExemptQueries are the fingerprints that bypass the database's capacity, which the audit sizes for loads alone.
	ExemptQueries []string
	// ChargeWarmUp enforces the capacity during the warm-up, for a service that refreshes early by how long its last load took.
	ChargeWarmUp bool
	// WarmEveryInstance reads each row through every instance, so that in-process caches start full.
	WarmEveryInstance bool
	// ShiftTTLsTo keeps the TTLs' real spread: they are not multiplied by a factor, but moved by one offset,
	// so that the second in which most rows expire starts at this time. Rows that would expire earlier outlast the trial.
	ShiftTTLsTo time.Duration
}
