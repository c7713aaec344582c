package chart

// HeatMap is a table whose cells are coloured.
type HeatMap struct {
	Heading
	Columns []HeatColumn
	// Values head the metrics in every cell.
	Values [2]string
	Rows   []HeatRow
}

// HeatColumn is a column's name, with a few lines that explain it.
type HeatColumn struct{ Name, About string }

// HeatRow has a cell for each column.
type HeatRow struct {
	Label string
	// Section, if set, titles the rows from this one on.
	Section string
	// Highlighted sets the label in bold.
	Highlighted bool
	Cells       []HeatCell
}

// HeatCell says in words what its colour shows, so that it reads without colour.
type HeatCell struct {
	Text   string
	Values [2]string
	Color  Color
	// Muted lets the cell recede, so that the eye goes to the others.
	Muted bool
}

const heatLabels, heatLine = 280.0, 14.0

// cell is where a column lies between two heights.
func (h *HeatMap) cell(column int, top, bottom float64) box {
	width := (pageWidth - 2*margin - heatLabels) / float64(len(h.Columns))
	left := margin + heatLabels + float64(column)*width
	return box{left + 2, top + 1, left + width - 2, bottom - 1}
}

func (h *HeatMap) paint(p *painter) float64 {
	top := h.paintColumns(p, h.paintTop(p))
	for _, row := range h.Rows {
		if row.Section != "" {
			top += 20
			p.text(margin+heatLabels-10, top-4, row.Section, style{size: 10, color: Slate, bold: true, align: toRight})
		}
		name := style{size: 12, color: Ink, bold: row.Highlighted, align: toRight}
		lines := name.wrap(row.Label, heatLabels, 4)
		height := 7 + heatLine*float64(max(len(lines), 1))
		for i, text := range lines {
			p.text(margin+heatLabels-10, top+14.5+heatLine*float64(i), text, name)
		}
		for i, cell := range row.Cells {
			cell.paint(p, h.cell(i, top, top+height))
		}
		top += height
	}
	return h.paintBottom(p, top+4)
}

func (h *HeatMap) paintColumns(p *painter, top float64) (bottom float64) {
	name := style{size: 14, color: Ink, bold: true}
	for i, column := range h.Columns {
		b := h.cell(i, top, top)
		width := b.right - b.left - 8
		p.text(b.left, top+16, name.shorten(column.Name, width), name)
		bottom = max(bottom, p.paintParagraph(b.left, top+20, width, 4, column.About, style{size: 9.5, color: Slate}))
	}
	for i := range h.Columns {
		paintValues(p, h.cell(i, bottom, bottom), bottom+16, h.Values, style{size: 9, color: Slate, bold: true})
	}
	return bottom + 20
}

func (c HeatCell) paint(p *painter, b box) {
	p.fillBox(b, c.Color)
	ink := Ink
	if green := uint8(c.Color >> 8); green < 0x80 { // green carries most of a colour's lightness
		ink = White
	} else if c.Muted {
		ink = Slate
	}
	y := (b.top+b.bottom)/2 + 4
	p.text(b.left+6, y, c.Text, style{size: 11, color: ink, bold: !c.Muted})
	paintValues(p, b, y, c.Values, style{size: 10, color: ink})
}

// paintValues lines metrics up from the right, and leaves out those that a narrow cell has no room for.
func paintValues(p *painter, b box, y float64, values [2]string, s style) {
	const word, value = 64.0, 44.0
	s.align = toRight
	fit := min(max(int((b.right-b.left-word)/value), 0), len(values))
	for i, text := range values[:fit] {
		p.text(b.right-6-value*float64(fit-1-i), y, text, s)
	}
}
