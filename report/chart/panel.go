package chart

import (
	"cmp"
	"math"
	"slices"
)

// Panel is one plot in a Grid.
type Panel struct {
	// Caption is the panel's key value, written above it, and in red if IsBreach.
	Caption  string
	IsBreach bool
	Spans    []Span
	Lines    []Line
	Bars     []Bar
}

// Span shades a stretch of the horizontal axis, or marks an instant on it.
type Span struct {
	From, To float64
	Label    string
	Color    Color
}

// Line is a series. One whose Shape is Area is filled down to the axis and has no edge.
type Line struct {
	Points []Point
	Color  Color
	Shape  Shape
	// MarksBreaches holds the line to its column's Limit.
	MarksBreaches bool
	// Dots marks each point.
	Dots bool
}

// Bar is a horizontal bar of the panel's height, with its label above its end.
type Bar struct {
	From, To float64
	Color    Color
	Label    string
}

// frame is a column's place on the page, moved down a row at a time.
type frame struct {
	Column
	box
	spans []Span
}

func (f *frame) x(v float64) float64 { return f.left + f.X.share(v)*(f.right-f.left) }
func (f *frame) y(v float64) float64 { return f.bottom - f.Y.share(v)*(f.bottom-f.top) }

func (f *frame) include(panel Panel) {
	for _, line := range panel.Lines {
		for _, point := range line.Points {
			f.X.include(point.X)
			f.Y.include(point.Y)
		}
	}
	for _, bar := range panel.Bars {
		f.X.include(bar.To)
	}
	f.spans = append(f.spans, panel.Spans...)
}

// paintSpanLabels names the spans once, in lanes below top, and returns where they end. Spans that
// are alike in several rows, or that follow closely under one name, share a label.
func (f *frame) paintSpanLabels(p *painter, top float64) float64 {
	const laneHeight, maxLanes = 13, 4
	type label struct {
		text  string
		right float64
	}
	var lanes []label
	for _, span := range slices.SortedStableFunc(slices.Values(f.spans), func(a, b Span) int { return cmp.Compare(a.From, b.From) }) {
		x, smallStyle := f.x(span.From), style{size: 10, color: Ink}
		if slices.ContainsFunc(lanes, func(l label) bool { return l.text == span.Label && l.right > x-4 }) {
			continue
		}
		lane := slices.IndexFunc(lanes, func(l label) bool { return l.right <= x-4 })
		if lane < 0 && len(lanes) == maxLanes {
			continue
		} else if lane < 0 {
			lane, lanes = len(lanes), append(lanes, label{})
		}
		y, text := top+laneHeight*float64(lane+1)-3, smallStyle.shorten(span.Label, f.right+60-x)
		p.fill([]Point{{x - 4, y - 7}, {x + 4, y - 7}, {x, y + 1}}, span.Color)
		p.text(x+6, y, text, smallStyle)
		lanes[lane] = label{span.Label, x + 8 + smallStyle.width(text)}
	}
	return top + laneHeight*float64(len(lanes))
}

func (f *frame) paintPanel(p *painter, panel Panel) {
	if p.isMeasuring() {
		return
	}
	caption := style{size: 11, color: Slate}
	if panel.IsBreach {
		caption.color, caption.bold = Red, true
	}
	p.text(f.left, f.top-6, caption.shorten(panel.Caption, f.right-f.left+40), caption)
	for _, span := range panel.Spans {
		p.fillBox(box{f.x(span.From), f.top, f.x(span.To), f.bottom}, span.Color.Tint(0.12))
	}
	for _, tick := range f.Y.Ticks {
		y := f.y(tick.At)
		p.stroke([]Point{{f.left, y}, {f.right, y}}, Mist, Thin)
		p.text(f.left-5, y+3, tick.Label, style{size: 9, color: Slate, align: toRight})
	}
	for _, line := range panel.Lines {
		f.paintFill(p, line)
	}
	f.paintBars(p, panel.Bars)
	for _, span := range panel.Spans {
		p.stroke([]Point{{f.x(span.From), f.top}, {f.x(span.From), f.bottom}}, span.Color, Thin)
	}
	p.stroke([]Point{{f.left, f.bottom}, {f.right, f.bottom}}, Silver, Thin)
	for _, tick := range f.X.Ticks {
		p.stroke([]Point{{f.x(tick.At), f.bottom}, {f.x(tick.At), f.bottom + 3}}, Silver, Thin)
	}
	if limit := f.Limit; limit != nil {
		y, smallStyle := f.y(limit.At), style{size: 9, color: Ink}
		p.stroke([]Point{{f.left, y}, {f.right + 2, y}}, Ink, Dashed)
		p.text(f.right+5, y-1, limit.Name, smallStyle)
		p.text(f.right+5, y+9, limit.Value, smallStyle)
	}
	drawn := len(panel.Bars) > 0
	for _, line := range panel.Lines {
		drawn = f.paintLine(p, line) || drawn
	}
	if !drawn {
		p.text((f.left+f.right)/2, (f.top+f.bottom)/2+4, "no data", style{size: 11, color: Slate, align: centred})
	}
}

// splitSegments are the parts of a line between its gaps, placed on the page.
func (f *frame) splitSegments(line Line) [][]Point {
	var all [][]Point
	joined := false
	for _, point := range line.Points {
		if math.IsNaN(point.Y) {
			joined = false
			continue
		}
		if !joined {
			all, joined = append(all, nil), true
		}
		all[len(all)-1] = append(all[len(all)-1], Point{f.x(point.X), f.y(point.Y)})
	}
	return all
}

func (f *frame) paintFill(p *painter, line Line) {
	for _, segment := range f.splitSegments(line) {
		closedAt := func(y float64) []Point {
			return slices.Concat(segment, []Point{{segment[len(segment)-1].X, y}, {segment[0].X, y}})
		}
		switch {
		case line.Shape == Area:
			p.fill(closedAt(f.bottom), line.Color)
		case !line.MarksBreaches || f.Limit == nil:
		case f.Limit.IsLowerBound:
			p.fillBetween(closedAt(f.top-1), f.y(f.Limit.At), f.bottom+1, BreachFill)
		default:
			p.fillBetween(closedAt(f.bottom+1), f.top-1, f.y(f.Limit.At), BreachFill)
		}
	}
}

func (f *frame) paintLine(p *painter, line Line) (drawn bool) {
	segments := f.splitSegments(line)
	for _, segment := range segments {
		if line.Shape == Area {
			continue
		}
		p.stroke(segment, line.Color, line.Shape)
		if len(segment) == 1 {
			p.paintDot(segment[0], 1.2, line.Color)
		}
		if line.Dots {
			for _, point := range segment {
				p.paintDot(point, 3, line.Color)
			}
		}
	}
	return len(segments) > 0
}

func (f *frame) paintBars(p *painter, bars []Bar) {
	text := style{size: 11, color: Ink}
	ends, widths := make([]float64, len(bars)), make([]float64, len(bars))
	for i, bar := range bars {
		p.fillBox(box{f.x(bar.From), f.top, f.x(bar.To), f.bottom}, bar.Color)
		ends[i], widths[i] = f.x(bar.To), text.width(bar.Label)
	}
	for i, left := range alignValues(ends, widths, f.left, f.right) {
		p.text(left, f.top-5, bars[i].Label, text)
	}
}

// alignValues returns where each label starts, so that it ends as near its mark as its neighbours and the edges allow.
func alignValues(ends, widths []float64, left, right float64) []float64 {
	const gap = 14
	starts := make([]float64, len(ends))
	for i, width := range widths {
		starts[i] = max(ends[i]-width, left)
		left = starts[i] + width + gap
	}
	for i := len(starts) - 1; i >= 0; i-- {
		starts[i] = min(starts[i], right-widths[i])
		right = starts[i] - gap
	}
	return starts
}
