package strategies

func newBloom() Mitigation {
	return Mitigation{
		Name:      "bloom",
		About:     "Keeps a Bloom filter of existing keys, and rejects reads of keys that are not in it.",
		Stops:     "Cache penetration by absent keys, repeated or not, except for the filter's false positives.",
		Costs:     "A full key scan to build it and, if it is stored in Redis, one more round trip per read. An insert fails if the filter update cannot be sent to Redis.",
		WrongWhen: "Inserts bypass the service: reads of those rows are rejected until the next rebuild. Deleted keys pass until then, and a filter over its capacity has more false positives.",
		Risks:     newFilterRisks(Risk{OnDelete, "deleted rows that pass the filter until the next rebuild"}),
		Advice:    adviseOnFilter,
		Owns:      []Slot{FilterSlot},
		Params: append(newFilterParams(OneOf("process", "redis", "bitmap"),
			"process: in each instance, with inserts broadcast to all. redis: in Redis, with the BF commands if available and otherwise a bitmap. bitmap: always a Redis bitmap."),
			Param{Name: "deletes", Default: "ignore", Kind: OneOf("ignore", "clear-bits"),
				About: "ignore: a delete leaves the filter unchanged. clear-bits: it clears the key's bits, which other rows share (unsafe)."}),
		Install: func(c *Cache, slots *Slots, args Args) {
			installFilter(c, slots, args, 1, args.Word("deletes") == "clear-bits")
		},
	}
}
