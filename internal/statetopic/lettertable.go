package statetopic

const letterPageSize = 64

// letterTable holds the handled letters in 8 bytes each, by pages of neighbours, since an outage can leave millions.
type letterTable map[LetterKey]*[letterPageSize]packedHandling

// packedHandling is zero for an open letter.
type packedHandling struct {
	atSeconds uint32
	// stamp has the low bits of the letter's timestamp above the two of its state.
	stamp uint32
}

var packedStates = [4]LetterState{Open, Replayed, Dismissed, Open}

func (k LetterKey) page() (first LetterKey, index int64) {
	index = k.Offset % letterPageSize
	return LetterKey{k.Partition, k.Offset - index}, index
}

func (t letterTable) set(h Handling) {
	first, index := h.page()
	if t[first] == nil {
		t[first] = new([letterPageSize]packedHandling)
	}
	page := t[first]
	page[index] = packedHandling{}
	for bits, state := range packedStates {
		if state == h.State && state != Open {
			page[index] = packedHandling{uint32(h.At / 1000), uint32(h.LetterAt)<<2 | uint32(bits)}
		}
	}
	if *page == [letterPageSize]packedHandling{} {
		delete(t, first)
	}
}

func (t letterTable) fill(h *Handling) {
	h.State, h.At = Open, 0
	if first, index := h.page(); t[first] != nil && t[first][index].stamp&^3 == uint32(h.LetterAt)<<2 {
		h.State, h.At = packedStates[t[first][index].stamp&3], int64(t[first][index].atSeconds)*1000
	}
}

// before returns some of the letters that lie below their partitions' starts.
func (t letterTable) before(starts []int64, most int) (keys []LetterKey) {
	for first, page := range t {
		for i := int64(0); i < letterPageSize && int(first.Partition) < len(starts) && first.Offset+i < starts[first.Partition] && len(keys) < most; i++ {
			if page[i] != (packedHandling{}) {
				keys = append(keys, LetterKey{first.Partition, first.Offset + i})
			}
		}
	}
	return keys
}
