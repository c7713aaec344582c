package record

// OtherQueries is the fingerprint under which statements are counted once a trial has too many distinct ones.
const OtherQueries = "(other)"

// Query counts the chargeable statements that share a fingerprint: their SQL with every literal and comment removed.
type Query struct {
	Fingerprint string `json:"fingerprint"`
	// Count is the executions from 0s on. WarmUpCount is those during Warming.Reads.
	Count       int64 `json:"count"`
	WarmUpCount int64 `json:"warm_up_count,omitempty"`
	// Exempt is true if the audit let it bypass the capacity. It is then not part of DBDemand or DBConcurrency.
	Exempt bool `json:"exempt,omitempty"`
	// Series is Count over time, and DistinctArguments is how many different sets of literals or
	// parameters it had, up to 4,096. Both are recorded only with AuditSetup.SampleQueries.
	Series            Series `json:"series,omitempty"`
	DistinctArguments int    `json:"distinct_arguments,omitempty"`
}
