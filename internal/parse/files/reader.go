package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/segmentio/kafka-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// readSize is also the usual size of a batch.
	readSize = 1 << 20
	// maxLineBytes leaves room for the largest record, 8 MiB, with its escapes.
	maxLineBytes = 32 << 20

	byteOrderMark = "\ufeff"
)

// A Line is a request, or the reason why a line is not one.
type Line struct {
	Number int // from 1
	Record kafka.Message
	Err    error
}

// Requests reads a request from each line of JSON or row of CSV, on top of defaults.
func Requests(input io.Reader, defaults kafka.Message) iter.Seq2[[]Line, error] {
	return func(yield func([]Line, error) bool) {
		text := bufio.NewReaderSize(asUTF8(input), readSize)
		if mark, _ := text.Peek(len(byteOrderMark)); string(mark) == byteOrderMark {
			_, _ = text.Discard(len(mark)) // it is in the buffer
		}
		if isJSON(text) {
			jsonRequests(text, defaults)(yield)
		} else {
			csvRequests(text, defaults)(yield)
		}
	}
}

// isJSON looks at the first character that is not blank. A file with none has no lines in either form.
func isJSON(text *bufio.Reader) bool {
	for n := 1; ; n++ {
		start, err := text.Peek(n)
		if err != nil {
			return true
		}
		if c := start[n-1]; strings.IndexByte(" \t\r\n"+byteOrderMark, c) < 0 {
			return c == '{' || c == '['
		}
	}
}

func jsonRequests(input io.Reader, defaults kafka.Message) iter.Seq2[[]Line, error] {
	started := false
	return Batches(input, func(number int, text []byte) (Line, error) {
		record, err := decodeRequest(text, defaults)
		if !started && errors.Is(err, errNotObject) {
			return Line{}, err // some lines of an array or of indented JSON would pass alone
		}
		started = true
		return Line{number, record, err}, nil
	})
}

// Batches decodes each line that is not blank. A batch ends where the next line
// has not arrived yet, so a slow pipe never waits for one to fill. An error, of
// decode too, is final, and follows the last batch.
func Batches[T any](input io.Reader, decode func(number int, text []byte) (T, error)) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var batch []T
		number := 0
		lines := newLineScanner(input)
		for lines.Scan() {
			number++
			if text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark))); len(text) > 0 {
				line, err := decode(number, text)
				if err != nil {
					if len(batch) == 0 || yield(batch, nil) {
						yield(nil, fmt.Errorf("line %d: %w", number, err))
					}
					return
				}
				batch = append(batch, line)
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

// asUTF8 decodes the UTF-16 of PowerShell's > and Excel's "Unicode text". UTF-8
// is not passed through a decoder, which would quietly replace bad bytes.
func asUTF8(input io.Reader) io.Reader {
	buffered := bufio.NewReader(input)
	if mark, _ := buffered.Peek(2); string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		return transform.NewReader(buffered, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder())
	}
	return buffered
}

func newLineScanner(input io.Reader) *lineScanner {
	lines := &lineScanner{Scanner: bufio.NewScanner(asUTF8(input))}
	lines.Buffer(make([]byte, readSize), maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		lines.more = bytes.IndexByte(data[advance:], '\n') >= 0
		return advance, line, err
	})
	return lines
}
