package strategies

func newCountingBloom() Mitigation {
	return Mitigation{
		Name:      "counting-bloom",
		About:     "A Bloom filter with a 4-bit counter instead of each bit, so that a delete can remove its key.",
		Stops:     "Cache penetration, including by the keys of deleted rows, without a rebuild.",
		Costs:     "The costs of bloom, and four times its memory.",
		WrongWhen: "Inserts bypass the service and deletes go through it. Removing a false positive that was never added can make the filter reject other rows.",
		Risks:     newFilterRisks(Risk{OnDelete, "wrong 404s for other rows if a deleted row was never added to the filter"}),
		Advice:    adviseOnFilter,
		Owns:      []Slot{FilterSlot},
		Params:    newFilterParams(OneOf("process", "redis"), "process: in each instance, with inserts and deletes broadcast to all. redis: in Redis, as a bit field."),
		Install:   func(c *Cache, slots *Slots, args Args) { installFilter(c, slots, args, 4, true) },
	}
}
