package chart

import (
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Point is a place in a panel's data, or on the page. A Y of NaN is a gap in a line.
type Point struct{ X, Y float64 }

type box struct{ left, top, right, bottom float64 }

// painter draws on the page. Without a canvas it draws nothing, so that one function can both measure and paint.
type painter struct {
	canvas draw.Canvas
	height float64
}

func (p *painter) isMeasuring() bool { return p.canvas.Canvas == nil }

func (p *painter) position(points ...Point) []vg.Point {
	positioned := make([]vg.Point, len(points))
	for i, point := range points {
		positioned[i] = vg.Point{X: vg.Length(point.X), Y: vg.Length(p.height - point.Y)}
	}
	return positioned
}

func (p *painter) fill(outline []Point, c Color) {
	if !p.isMeasuring() {
		p.canvas.FillPolygon(c, p.position(outline...))
	}
}

// fillBetween fills the part of an outline that lies between two heights.
func (p *painter) fillBetween(outline []Point, top, bottom float64, c Color) {
	if p.isMeasuring() {
		return
	}
	corners := p.position(Point{0, bottom}, Point{pageWidth, top})
	strip := draw.Canvas{Canvas: p.canvas.Canvas, Rectangle: vg.Rectangle{Min: corners[0], Max: corners[1]}}
	strip.FillPolygon(c, strip.ClipPolygonY(p.position(outline...)))
}

func (p *painter) fillBox(b box, c Color) {
	p.fill([]Point{{b.left, b.top}, {b.right, b.top}, {b.right, b.bottom}, {b.left, b.bottom}}, c)
}

func (p *painter) stroke(points []Point, c Color, shape Shape) {
	if p.isMeasuring() {
		return
	}
	line := draw.LineStyle{Color: c, Width: 1.8}
	switch shape {
	case Dashed:
		line.Width, line.Dashes = 1, []vg.Length{4, 3}
	case Thin:
		line.Width = 0.8
	}
	p.canvas.StrokeLines(line, p.position(points...))
}

func (p *painter) paintDot(at Point, radius float64, c Color) {
	const sides = 12
	outline := make([]Point, sides)
	for i := range outline {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / sides)
		outline[i] = Point{at.X + radius*cos, at.Y + radius*sin}
	}
	p.fill(outline, c)
}
