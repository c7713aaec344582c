package chart

import (
	"bytes"
	"image/png"
	"math"
	"reflect"
	"strconv"
	"testing"
)

func TestEveryRuneHasAGlyph(t *testing.T) {
	pieces := style{size: 12}.splitByFont("a缓存穿透击雪崩擊😀")
	if len(pieces) != 10 || pieces[0].text != "a" || pieces[9].text != "[U+1F600]" {
		t.Fatalf("got %+v", pieces)
	}
	for i := 1; i < 9; i++ {
		if len(pieces[i].pixels) < 20 || reflect.DeepEqual(pieces[i].pixels, pieces[i-1].pixels) {
			t.Errorf("character %d has no glyph of its own", i)
		}
	}
}

func TestWrap(t *testing.T) {
	s := style{size: 10}
	width := s.width("bloom+jitter(spread")
	want := []string{"bloom+", "jitter(spread=0.5)+", "mutex+singlefligh…"}
	if got := s.wrap("bloom+jitter(spread=0.5)+mutex+singleflight+lease", width, 3); len(got) != 3 || got[0] != want[0] || got[1] != want[1] || s.width(got[2]) > width {
		t.Errorf("got %q, want about %q", got, want)
	}
}

func TestTicksAreRound(t *testing.T) {
	for _, c := range []struct {
		axis Axis
		want []string
	}{
		{Axis{Max: 3802}, []string{"0", "1000", "2000", "3000"}},
		{Axis{}, []string{"0", "0.5", "1"}},
		{Axis{Min: 1, Max: 1000, Log: true}, []string{"1", "10", "100", "1000"}},
	} {
		c.axis.Format = func(v float64) string { return strconv.FormatFloat(v, 'g', 4, 64) }
		c.axis.computeTicks(4)
		var got []string
		for _, tick := range c.axis.Ticks {
			got = append(got, tick.Label)
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestBreachFillStopsAtLimitAndGaps(t *testing.T) {
	breach := func(ys ...float64) (pixels int) {
		line := Line{Color: Ink, MarksBreaches: true}
		for i, y := range ys {
			line.Points = append(line.Points, Point{float64(i), y})
		}
		column := Column{Y: Axis{Max: 10}, Limit: &Limit{At: 5}}
		data, err := PNG(&Grid{Columns: []Column{column}, Rows: []Row{{Panels: []Panel{{Lines: []Line{line}}}}}, PanelHeight: 40})
		if err != nil {
			t.Fatal(err)
		}
		chart, err := png.Decode(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		for y := range chart.Bounds().Dy() {
			for x := range chart.Bounds().Dx() {
				if chart.At(x, y) == chart.ColorModel().Convert(BreachFill) {
					pixels++
				}
			}
		}
		return pixels
	}
	below, over, wrapped := breach(4, 4, 4, 4, 4), breach(9, 9, 9, 9, 9), breach(9, 9, math.NaN(), 9, 9)
	if below != 0 || over == 0 || math.Abs(float64(wrapped)/float64(over)-0.5) > 0.02 {
		t.Errorf("red pixels: %d under the limit, %d over it, %d with half of the line missing", below, over, wrapped)
	}
}
