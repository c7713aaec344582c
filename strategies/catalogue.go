package strategies

// Catalogue is the mitigations that strategies may name. Within a slot, an earlier one wraps a later one.
type Catalogue []Mitigation

// Builtin returns the built-in mitigations.
func Builtin() Catalogue {
	return Catalogue{
		newValidate(),
		newRetryInvalidation(),
		newLocalCache(),
		newBloom(),
		newCountingBloom(),
		newNullCache(),
		newDegrade(),
		newStaleIfError(),
		newSingleflight(),
		newMutex(),
		newLease(),
		newLogicalExpiry(),
		newDoubleCache(),
		newNeverExpire(),
		newQueueRefresh(),
		newEarlyRefresh(),
		newJitter(),
		newPreheat(),
		newRedisTimeout(),
		newBreaker(),
		newRateLimit(),
		newBulkhead(),
	}
}
