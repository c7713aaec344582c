package external

import (
	"math/big"
	"slices"

	"github.com/cachequake/cachequake/targets"
)

const (
	// maxVariants bounds the cost of a check. Further kinds of body are merged into the closest variant.
	maxVariants = 8
	// minSamples is how many bodies it takes to distinguish a shape's required features from its optional ones.
	minSamples = 8
	// maxMissingWords allows for a date or a "2 minutes ago". It is small, because an error page shares the site's layout.
	maxMissingWords = 3
	// minTemplateWords is how many fixed words show that a text has a template, and is not only the row's value.
	minTemplateWords = 20
)

// shape is what the healthy responses to one request have in common. It holds hashes, and no part of a body.
// It is written in the warm-up, and only read from 0s on.
type shape struct {
	// variants are the kinds of healthy body, such as a list and an empty list.
	variants    []*variant
	sampleCount int
	// sampledRows has a bit for each row that was read.
	sampledRows big.Int
	// firstNumbers are the numbers in the first body of each of the first rows, by feature id.
	firstNumbers map[int64]map[uint64]float64
	// volatileNumbers differed between two reads of one row, as a timing does, and so may also be 0.
	volatileNumbers map[uint64]bool
}

type variant struct {
	format    format
	minLength int
	// required are the features of every body so far. indexes finds one by its id.
	required []feature
	indexes  map[uint64]int
}

// compare returns the best match among the variants.
func (s *shape) compare(b body) targets.BodyMatch {
	best := targets.BodyUnrecognised
	for _, v := range s.variants {
		if v.format == b.format && best != targets.BodyExpected {
			best = min(best, v.compare(b, v.findRequired(b)))
		}
	}
	return best
}

// coversRow reports whether the sample is enough to say that this row's body has every required feature.
func (s *shape) coversRow(row int64) bool {
	return s.sampleCount >= minSamples && s.sampledRows.Bit(int(row)) == 1
}

// addSample widens the shape to include a healthy body of this row.
func (s *shape) addSample(row int64, b body) {
	s.sampleCount++
	s.sampledRows.SetBit(&s.sampledRows, int(row), 1)
	s.findVolatileNumbers(row, b)
	var closest *variant
	var found []bool
	match := targets.BodyUnrecognised
	for _, v := range s.variants {
		if v.format != b.format {
			continue
		}
		candidateFound := v.findRequired(b)
		if candidateMatch := v.compare(b, candidateFound); closest == nil || candidateMatch < match {
			closest, found, match = v, candidateFound, candidateMatch
		}
	}
	if closest == nil || match == targets.BodyUnrecognised && b.format.hasPaths() && len(s.variants) < maxVariants {
		closest = newVariant(b)
		found, s.variants = closest.findRequired(b), append(s.variants, closest)
	}
	closest.minLength = min(closest.minLength, len(b.content))
	var retained []feature
	for i, f := range closest.required {
		if found[i] && (f.kind != nonZeroNumber || !s.volatileNumbers[f.id]) {
			retained = append(retained, f)
		}
	}
	if len(retained) < len(closest.required) {
		closest.required, closest.indexes = nil, map[uint64]int{}
		for _, f := range retained {
			closest.addRequired(f)
		}
	}
}

func (s *shape) findVolatileNumbers(row int64, b body) {
	if row >= rereadsPerInstance || !b.format.hasPaths() {
		return
	}
	if s.firstNumbers == nil {
		s.firstNumbers, s.volatileNumbers = map[int64]map[uint64]float64{}, map[uint64]bool{}
	}
	numbers := map[uint64]float64{}
	b.scanFeatures(func(f feature) {
		if f.kind == nonZeroNumber {
			numbers[f.id] = f.number
		}
	})
	if s.firstNumbers[row] == nil {
		s.firstNumbers[row] = numbers
	}
	for id, first := range s.firstNumbers[row] {
		if numbers[id] != first {
			s.volatileNumbers[id] = true
		}
	}
}

func newVariant(b body) *variant {
	v := &variant{format: b.format, minLength: len(b.content), indexes: map[uint64]int{}}
	b.scanFeatures(v.addRequired)
	return v
}

func (v *variant) addRequired(f feature) {
	if _, isRequired := v.indexes[f.id]; !isRequired {
		v.indexes[f.id], v.required = len(v.required), append(v.required, f)
	}
}

// findRequired reports, for each required feature, whether the body has it.
func (v *variant) findRequired(b body) []bool {
	found := make([]bool, len(v.required))
	b.scanFeatures(func(f feature) {
		if index, isRequired := v.indexes[f.id]; isRequired {
			found[index] = true
		}
	})
	return found
}

func (v *variant) compare(b body, found []bool) targets.BodyMatch {
	match := v.compareWords
	if v.format.hasPaths() {
		match = v.comparePaths
	}
	if 2*len(b.content) < v.minLength {
		return max(match(found), targets.BodyChanged)
	}
	return match(found)
}

func (v *variant) compareWords(found []bool) targets.BodyMatch {
	missingCount := 0
	for _, isFound := range found {
		if !isFound {
			missingCount++
		}
	}
	switch {
	case missingCount <= min(len(found)/10, maxMissingWords):
		return targets.BodyExpected
	case 2*missingCount <= len(found) || v.format == formatText && len(found) < minTemplateWords:
		return targets.BodyChanged
	default:
		return targets.BodyUnrecognised
	}
}

// comparePaths calls a body changed if it keeps its payload and at least half of its values. A write may
// empty an array, so the values in one count only if the body has no others.
func (v *variant) comparePaths(found []bool) targets.BodyMatch {
	if !slices.Contains(found, false) {
		return targets.BodyExpected
	}
	var missingFieldCount, valueCount, foundValueCount int
	for i, f := range v.required {
		switch isValue := f.kind == nonEmptyValue || f.kind == nonZeroNumber; {
		case f.kind == payloadFeature && !found[i]:
			return targets.BodyUnrecognised
		case isValue && found[i]:
			valueCount, foundValueCount = valueCount+1, foundValueCount+1
		case isValue && (f.array == 0 || !v.hasFeature(f.array, found)):
			valueCount++
		case !isValue && !found[i]:
			missingFieldCount++
		}
	}
	// A single number may be a count that has reached 0.
	isSingleZero := valueCount == 1 && missingFieldCount == 0
	if !isSingleZero && (foundValueCount == 0 || 2*foundValueCount < valueCount) {
		return targets.BodyUnrecognised
	}
	return targets.BodyChanged
}

func (v *variant) hasFeature(id uint64, found []bool) bool {
	index, isRequired := v.indexes[id]
	return isRequired && found[index]
}
