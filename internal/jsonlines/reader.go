package jsonlines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/segmentio/kafka-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// readSize is also the usual size of a batch.
	readSize = 1 << 20
	// maxLineBytes leaves room for the largest record, 8 MiB, with its escapes.
	maxLineBytes = 32 << 20
)

// A Line is a request, or the reason why a line is not one.
type Line struct {
	Number int // from 1
	Record kafka.Message
	Err    error
}

// Requests reads a request from each line that is not blank, on top of
// defaults. A batch ends where the next line has not arrived yet, so a slow pipe
// never waits for one to fill. An error is final, and follows the last batch.
func Requests(input io.Reader, defaults kafka.Message) iter.Seq2[[]Line, error] {
	return func(yield func([]Line, error) bool) {
		var batch []Line
		number, started := 0, false
		lines := newLineScanner(input)
		for lines.Scan() {
			number++
			if text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))); len(text) > 0 {
				record, err := decodeRequest(text, defaults)
				if !started && errors.Is(err, errNotObject) {
					// Some lines of an array or of indented JSON would pass alone.
					yield(nil, fmt.Errorf("line %d: %w", number, err))
					return
				}
				batch, started = append(batch, Line{number, record, err}), true
			}
			if !lines.more && len(batch) > 0 {
				if !yield(batch, nil) {
					return
				}
				batch = nil
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, fmt.Errorf("line %d: is longer than %d MiB, so reading stops here", number+1, maxLineBytes>>20))
		case err != nil:
			yield(nil, fmt.Errorf("line %d: %w", number+1, err))
		}
	}
}

type lineScanner struct {
	*bufio.Scanner
	more bool // a whole further line is in the buffer
}

func newLineScanner(input io.Reader) *lineScanner {
	buffered := bufio.NewReader(input)
	input = buffered
	// PowerShell's > writes UTF-16. UTF-8 is not passed through a decoder,
	// which would quietly replace bad bytes.
	if mark, _ := buffered.Peek(2); string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		input = transform.NewReader(buffered, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder())
	}
	lines := &lineScanner{Scanner: bufio.NewScanner(input)}
	lines.Buffer(make([]byte, readSize), maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		lines.more = bytes.IndexByte(data[advance:], '\n') >= 0
		return advance, line, err
	})
	return lines
}
