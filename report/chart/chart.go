// Package chart draws the reports' charts on gonum/plot's canvases: small
// multiples on shared axes, and a heat map. It knows nothing of caches.
package chart

import (
	"bytes"
	"fmt"
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Lengths are in points, and y runs down from the top.
const (
	pageWidth = 1000.0
	margin    = 24.0
	dpi       = 120
)

// Chart is a Grid or a HeatMap.
type Chart interface {
	// paint draws the chart and returns its height. With no canvas, it only measures.
	paint(p *painter) float64
}

// PNG renders a chart.
func PNG(chart Chart) ([]byte, error) {
	return render(chart, func(w, h vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(w, h), vgimg.UseDPI(dpi))}
	})
}

// SVG renders a chart.
func SVG(chart Chart) ([]byte, error) {
	text, err := render(chart, func(w, h vg.Length) vg.CanvasWriterTo { return vgsvg.New(w, h) })
	// Arial has the same widths, and is there where Liberation Sans is not.
	return bytes.ReplaceAll(text, []byte(`"font-family:Liberation Sans`), []byte(`"font-family:Liberation Sans,Arial,sans-serif`)), err
}

func render(chart Chart, newCanvas func(w, h vg.Length) vg.CanvasWriterTo) ([]byte, error) {
	height := chart.paint(&painter{})
	canvas := newCanvas(pageWidth, vg.Length(height))
	p := &painter{canvas: draw.New(canvas), height: height}
	p.fillBox(box{0, 0, pageWidth, height}, White)
	chart.paint(p)
	var out bytes.Buffer
	_, err := canvas.WriteTo(&out)
	return out.Bytes(), err
}

// Color is a colour as 0xRRGGBB.
type Color uint32

// RGBA implements color.Color.
func (c Color) RGBA() (r, g, b, a uint32) {
	return color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 0xff}.RGBA()
}

// String is the colour as CSS writes it.
func (c Color) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

// Tint mixes the colour with white, keeping a share of it.
func (c Color) Tint(share float64) Color {
	var mixed Color
	for shift := 0; shift < 24; shift += 8 {
		mixed |= Color(255-share*float64(255-uint8(c>>shift))) << shift
	}
	return mixed
}

// The hues follow Okabe and Ito's and Paul Tol's palettes, which survive colour blindness.
const (
	White  Color = 0xffffff
	Ink    Color = 0x1f2328
	Slate  Color = 0x59636e
	Silver Color = 0xaab2bb
	Mist   Color = 0xe7eaee
	Blue   Color = 0x0072b2
	Sky    Color = 0x56b4e9
	Green  Color = 0x009e73
	Orange Color = 0xe69f00
	Red    Color = 0xcc3311
	Pink   Color = 0xcc79a7
	Indigo Color = 0x332288
	Wine   Color = 0x882255
	Olive  Color = 0x999933
	Yellow Color = 0xf0e442
	// BreachFill fills what lies past a Limit.
	BreachFill Color = 0xe8664a
)

// Heading is the text around a chart.
type Heading struct {
	// Title states the finding.
	Title, Subtitle string
	Legend          []Key
	// Footnote goes below the chart.
	Footnote string
}

// Key is an entry in a legend.
type Key struct {
	Label string
	Color Color
	Shape Shape
}

// Shape is how a Key or a Line is drawn.
type Shape int

// The shapes.
const (
	Solid Shape = iota
	Dashed
	Thin
	Area
)

func (h Heading) paintTop(p *painter) float64 {
	const width = pageWidth - 2*margin
	y := p.paintParagraph(margin, margin-6, width, 3, h.Title, style{size: 21, color: Ink, bold: true})
	y = p.paintParagraph(margin, y+3, width, 3, h.Subtitle, style{size: 12.5, color: Slate})
	if len(h.Legend) == 0 {
		return y + 12
	}
	x, smallStyle := margin, style{size: 11, color: Ink}
	y += 20
	for _, key := range h.Legend {
		label := smallStyle.shorten(key.Label, width/2)
		if x+24+smallStyle.width(label) > margin+width {
			x, y = margin, y+17
		}
		if key.Shape == Area {
			p.fillBox(box{x, y - 9, x + 18, y + 1}, key.Color)
		} else {
			p.stroke([]Point{{x, y - 4}, {x + 18, y - 4}}, key.Color, key.Shape)
		}
		p.text(x+24, y, label, smallStyle)
		x += 24 + smallStyle.width(label) + 20
	}
	return y + 14
}

func (h Heading) paintBottom(p *painter, y float64) float64 {
	return p.paintParagraph(margin, y+6, pageWidth-2*margin, 4, h.Footnote, style{size: 10, color: Slate}) + 16
}
