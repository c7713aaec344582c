package chart

import "slices"

// Grid is small multiples: a row for each thing that is compared, and a column of panels for each measure.
type Grid struct {
	Heading
	Columns []Column
	Rows    []Row
	// PanelHeight is in points, on a page 1,000 wide.
	PanelHeight float64
}

// Column is what the panels above one another share.
type Column struct {
	Heading string
	X, Y    Axis
	Limit   *Limit
}

// Limit is a labelled level that a measure should not pass. The part of a MarksBreaches line beyond it is filled in red.
type Limit struct {
	At          float64
	Name, Value string
	// IsLowerBound is true if a breach lies below the level.
	IsLowerBound bool
}

// Row is one thing's panels, one for each column.
type Row struct {
	Label string
	Color Color
	Badge Badge
	// Highlighted tints the whole row.
	Highlighted bool
	Panels      []Panel
	// Columns, if set, give the row axes and limits of its own. Their headings are not shown.
	Columns []Column
}

// Badge is a few words on a coloured background.
type Badge struct {
	Text  string
	Color Color
}

const (
	labelWidth   = 168.0
	captionStrip = 19.0
	rowGap       = 12.0
)

func (g *Grid) paint(p *painter) float64 {
	top := g.paintTop(p)
	if len(g.Rows) == 0 {
		return g.paintBottom(p, top)
	}
	frames := g.computeFrames(g.Columns, g.Rows)
	top += 14
	for _, f := range frames {
		heading := style{size: 12.5, color: Ink, bold: true}
		p.text(f.left, top, heading.shorten(f.Heading, f.right-f.left+40), heading)
	}
	headingBottom := top + 4
	for _, f := range frames {
		if g.Rows[0].Columns != nil {
			f.spans = nil // no one position is true for every row's axis
		}
		top = max(top, f.paintSpanLabels(p, headingBottom)+2)
	}
	for i, row := range g.Rows {
		if row.Columns != nil {
			frames = g.computeFrames(row.Columns, g.Rows[i:i+1])
		}
		height := max(captionStrip+g.PanelHeight+rowGap, row.paintLabel(&painter{}, 0, 0))
		if row.Highlighted {
			p.fillBox(box{margin - 10, top, pageWidth - margin + 10, top + height}, row.Color.Tint(0.08))
		}
		p.stroke([]Point{{margin - 10, top}, {pageWidth - margin + 10, top}}, Mist, Thin)
		row.paintLabel(p, top, height)
		for j, f := range frames {
			f.top, f.bottom = top+captionStrip, top+captionStrip+g.PanelHeight
			f.paintPanel(p, row.Panels[j])
		}
		top += height
		// A tall chart repeats its horizontal axes, so that one is always in sight.
		if rest := len(g.Rows) - 1 - i; rest == 0 || row.Columns != nil || (i+1)%8 == 0 && rest > 2 {
			top = paintAxes(p, frames, top)
		}
	}
	return g.paintBottom(p, top)
}

// computeFrames fixes each column's axes and divides the page's width among the columns.
func (g *Grid) computeFrames(columns []Column, rows []Row) []*frame {
	left := margin
	if slices.ContainsFunc(g.Rows, func(r Row) bool { return r.Label != "" }) {
		left += labelWidth
	}
	width := (pageWidth - margin - left) / float64(len(g.Columns))
	frames := make([]*frame, len(g.Columns))
	for i, column := range columns {
		f := &frame{Column: column, box: box{left: left + 42, right: left + width - 16}}
		if f.Limit != nil {
			f.Y.include(f.Limit.At)
			f.right -= 30
		}
		for _, row := range rows {
			f.include(row.Panels[i])
		}
		f.X.computeTicks(int((f.right - f.left) / 30 / max((f.right-f.left)/300, 1)))
		f.Y.computeTicks(max(int(g.PanelHeight/45), 4))
		frames[i], left = f, left+width
	}
	return frames
}

// paintLabel returns where the label and its badge end.
func (r Row) paintLabel(p *painter, top, height float64) float64 {
	if r.Label == "" {
		return top
	}
	p.fillBox(box{margin - 2, top + 9, margin + 2, top + height - 9}, r.Color)
	name := style{size: 14, color: Ink, bold: true}
	if name.width(r.Label) > labelWidth-14 {
		name.size = 11.5
	}
	y := p.paintParagraph(margin+10, top+5, labelWidth-14, 8, r.Label, name)
	if r.Badge.Text != "" {
		text := style{size: 10.5, color: r.Badge.Color, bold: true}
		background := r.Badge.Color.Tint(0.14)
		if r.Highlighted {
			text.color, background = White, r.Badge.Color
		}
		p.fillBox(box{margin + 10, y + 7, margin + 22 + text.width(r.Badge.Text), y + 24}, background)
		p.text(margin+16, y+19.3, r.Badge.Text, text)
		y += 24
	}
	return y + 8
}

func paintAxes(p *painter, frames []*frame, top float64) float64 {
	bottom := top + 18
	smallStyle := style{size: 10, color: Slate, align: centred}
	for _, f := range frames {
		occupiedUntil := 0.0
		for _, tick := range f.X.Ticks {
			label, x := smallStyle.shorten(tick.Label, 90), f.x(tick.At)
			if half := smallStyle.width(label) / 2; x-half > occupiedUntil {
				p.text(x, top+10, label, smallStyle)
				occupiedUntil = x + half + 3
			}
		}
		if f.X.Label != "" {
			p.text((f.left+f.right)/2, top+25, smallStyle.shorten(f.X.Label, f.right-f.left), smallStyle)
			bottom = top + 32
		}
	}
	return bottom
}
