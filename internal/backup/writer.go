package backup

import (
	"bufio"
	"encoding/json"
	"io"
)

// Writer writes a file. One that is never ended shows as cut short.
type Writer struct {
	out     *bufio.Writer
	encoder *json.Encoder
	count   int
}

// NewWriter begins a file.
func NewWriter(out io.Writer, at Instant, topics []string) (*Writer, error) {
	w := &Writer{out: bufio.NewWriterSize(out, 256<<10)}
	w.encoder = json.NewEncoder(w.out)
	w.encoder.SetEscapeHTML(false)
	return w, w.encoder.Encode(Head{Kind: KindExport, Format: Format, At: at, Topics: topics})
}

// Add writes a line.
func (w *Writer) Add(item Item) error {
	w.count++
	return w.encoder.Encode(&item)
}

// End vouches that the file is whole.
func (w *Writer) End() error {
	if err := w.encoder.Encode(end{Kind: KindEnd, Count: &w.count}); err != nil {
		return err
	}
	return w.out.Flush()
}
