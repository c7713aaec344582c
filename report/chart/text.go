package chart

import (
	"fmt"
	"image"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hajimehoshi/bitmapfont/v3"
	xfont "golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

type style struct {
	size  float64
	color Color
	bold  bool
	// align is the share of the text that lies left of its anchor.
	align float64
}

const (
	centred = 0.5
	toRight = 1.0
	// bitmapEm is the size in pixels of the font that has what Liberation Sans lacks, such as Chinese.
	bitmapEm = 12.0
)

func (s style) face() font.Face {
	sansFont := font.Font{Typeface: plot.DefaultFont.Typeface, Variant: "Sans"}
	if s.bold {
		sansFont.Weight = xfont.WeightBold
	}
	return font.DefaultCache.Lookup(sansFont, vg.Length(s.size))
}

// piece is a stretch of text in the outline font, or one glyph of the bitmap font.
type piece struct {
	text   string
	pixels []image.Point
	width  float64
}

// splitByFont never yields an empty box: a character that neither font has is written as its code point.
func (s style) splitByFont(text string) []piece {
	var all []piece
	var run strings.Builder
	face := s.face()
	flush := func() {
		if run.Len() > 0 {
			all = append(all, piece{text: run.String(), width: float64(face.Width(run.String()))})
			run.Reset()
		}
	}
	for _, r := range text {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			r = ' '
		}
		if glyph, err := face.Face.GlyphIndex(nil, r); err == nil && glyph != 0 {
			run.WriteRune(r)
		} else if pixels, advance := rasterizeGlyph(r); len(pixels) > 0 {
			flush()
			all = append(all, piece{pixels: pixels, width: advance * s.size / bitmapEm})
		} else {
			fmt.Fprintf(&run, "[%U]", r)
		}
	}
	flush()
	return all
}

func rasterizeGlyph(r rune) (pixels []image.Point, advance float64) {
	bounds, mask, corner, width, ok := bitmapfont.FaceSC.Glyph(fixed.Point26_6{}, r)
	if !ok {
		return nil, 0
	}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			if _, _, _, alpha := mask.At(corner.X+x, corner.Y+y).RGBA(); alpha > 0 {
				pixels = append(pixels, bounds.Min.Add(image.Pt(x, y)))
			}
		}
	}
	return pixels, float64(width.Round())
}

func (s style) width(text string) (sum float64) {
	for _, piece := range s.splitByFont(text) {
		sum += piece.width
	}
	return sum
}

// text writes one line, with its baseline at y.
func (p *painter) text(x, y float64, text string, s style) {
	if p.isMeasuring() {
		return
	}
	x -= s.align * s.width(text)
	p.canvas.SetColor(s.color)
	for _, piece := range s.splitByFont(text) {
		if piece.pixels == nil {
			p.canvas.FillString(s.face(), p.position(Point{x, y})[0], piece.text)
		} else {
			var glyph vg.Path
			side := s.size / bitmapEm
			for _, pixel := range piece.pixels {
				left, top := x+float64(pixel.X)*side, y+float64(pixel.Y)*side
				corners := p.position(Point{left, top + side}, Point{left + side, top})
				glyph = append(glyph, vg.Rectangle{Min: corners[0], Max: corners[1]}.Path()...)
			}
			p.canvas.Fill(glyph)
		}
		x += piece.width
	}
}

// countFittingRunes returns how many of the runes fit in a width, and at least one.
func (s style) countFittingRunes(runes []rune, width float64) int {
	const maxRunesPerLine = 400
	if len(runes) < maxRunesPerLine && s.width(string(runes)) <= width {
		return len(runes)
	}
	for i, r := range runes {
		if width -= s.width(string(r)); width < 0 {
			return max(i, 1)
		}
	}
	return len(runes)
}

func (s style) shorten(text string, width float64) string {
	runes := []rune(text)
	if s.countFittingRunes(runes, width) == len(runes) {
		return text
	}
	return string(runes[:s.countFittingRunes(runes, width-s.width("…"))]) + "…"
}

// wrap breaks text between words or mitigations, else between parameters, and shortens the last line allowed.
func (s style) wrap(text string, width float64, maxCount int) []string {
	var lines []string
	for runes := []rune(text); len(runes) > 0; {
		if len(lines) == maxCount-1 {
			return append(lines, s.shorten(string(runes), width))
		}
		end := s.countFittingRunes(runes, width)
		for _, breaks := range []string{" +", ",("} {
			line := string(runes[:end])
			if i := strings.LastIndexAny(line, breaks); i >= 0 && end < len(runes) {
				end = utf8.RuneCountInString(line[:i+1])
				break
			}
		}
		lines, runes = append(lines, strings.TrimSpace(string(runes[:end]))), runes[end:]
	}
	return lines
}

// paintParagraph writes wrapped text below top, and returns where it ends.
func (p *painter) paintParagraph(x, top, width float64, maxCount int, text string, s style) float64 {
	for _, line := range s.wrap(text, width, maxCount) {
		top += 1.25 * s.size
		p.text(x, top, line, s)
	}
	return top
}
