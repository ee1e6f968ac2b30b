package crf

import "math"

// transfer is the legal moves from one token to the next, read forward or backward, at one temperature.
type transfer struct {
	links [][]link // tag -> the tags that its score is summed from
	safe  bool     // every score is within ±safeLog

	// The links' exponentials. Between words any tag may precede O or a B tag, which makes a dense block.
	rows, columns []int
	dense         [][lanes]float64 // (row / lanes, column)
	sparse        []entry
}

// lanes is how many sums are taken side by side, so that no addition waits for the one before.
const lanes = 4

type link struct {
	tag   int
	score float64
}

type entry struct {
	row, column int
	weight      float64
}

func newTransfer(c *CRF, temperature float64, insideWord, backward bool) *transfer {
	t, into := &transfer{links: make([][]link, len(c.tags)), safe: true}, c.inside
	if !insideWord {
		into = c.between
		for tag := range c.tags {
			t.columns = append(t.columns, tag)
			if !isInside(tag) {
				t.rows = append(t.rows, tag)
			}
		}
	}
	if backward {
		t.rows, t.columns = t.columns, t.rows
	}
	weights := map[[2]int]float64{}
	for to, moves := range into {
		for _, move := range moves {
			row, column, score := to, move.tag, float64(move.score)/temperature
			if backward {
				row, column = column, row
			}
			t.links[row] = append(t.links[row], link{column, score})
			t.safe = t.safe && math.Abs(score) <= safeLog
			if insideWord || isInside(to) {
				t.sparse = append(t.sparse, entry{row, column, math.Exp(score)})
			} else {
				weights[[2]int{row, column}] = math.Exp(score)
			}
		}
	}
	t.dense = make([][lanes]float64, (len(t.rows)+lanes-1)/lanes*len(t.columns))
	for i, row := range t.rows {
		for j, column := range t.columns {
			t.dense[i/lanes*len(t.columns)+j][i%lanes] = weights[[2]int{row, column}]
		}
	}
	return t
}

// multiply sets product to the matrix times values, and overwrites spare.
func (t *transfer) multiply(values, product, spare []float64) {
	clear(product)
	gathered := spare[:len(t.columns)]
	for at, column := range t.columns {
		gathered[at] = values[column]
	}
	for first := 0; first < len(t.rows); first += lanes {
		var a, b, c, d float64
		block := t.dense[first/lanes*len(gathered):][:len(gathered)]
		for at, value := range gathered {
			weights := &block[at]
			a, b, c, d = a+value*weights[0], b+value*weights[1], c+value*weights[2], d+value*weights[3]
		}
		sums := [lanes]float64{a, b, c, d}
		for lane, row := range t.rows[first:min(first+lanes, len(t.rows))] {
			product[row] = sums[lane]
		}
	}
	for _, e := range t.sparse {
		product[e.row] += values[e.column] * e.weight
	}
}
