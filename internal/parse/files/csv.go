package files

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

var (
	errBareQuote = errors.New(`has a quote inside a cell, so reading stops here; put the whole cell in quotes, and write each quote in it as ""`)
	errOpenQuote = errors.New(`has a quoted cell that does not end where it should, so reading stops here; write each quote in it as ""`)
	errEncoding  = errors.New(`is not UTF-8; save the file as "CSV UTF-8"`)
)

var scientific = regexp.MustCompile(`^ *\d(?:[.,]\d+)?[Ee]\+\d{2,3} *$`)

// csvRequests reads a request from each row below the columns' names.
func csvRequests(input *bufio.Reader, defaults kafka.Message) iter.Seq2[[]Line, error] {
	return func(yield func([]Line, error) bool) {
		// Each row gets an allowance, or a quote that is never closed would take in the whole file.
		allowance := &io.LimitedReader{R: withLineFeeds(input), N: maxLineBytes}
		buffered := bufio.NewReaderSize(allowance, readSize)
		t, err := readTable(buffered)
		if err != nil {
			yield(nil, err)
			return
		}
		rows := t.rows(buffered)
		var batch []Line
		for batchStart := int64(0); err == nil; {
			allowance.N = maxLineBytes
			var line *Line
			if line, err = t.next(rows, defaults); allowance.N == 0 {
				line, err = nil, fmt.Errorf("a row is longer than %d MiB, so reading stops here; look for a quote that is not closed", maxLineBytes>>20)
			}
			if line != nil {
				batch = append(batch, *line)
			}
			if len(batch) > 0 && (err != nil || buffered.Buffered() == 0 || rows.InputOffset()-batchStart >= readSize) {
				if !yield(batch, nil) {
					return
				}
				batch, batchStart = nil, rows.InputOffset()
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

// next returns nil for a row that holds no request. An error is final.
func (t *table) next(rows *csv.Reader, defaults kafka.Message) (*Line, error) {
	cells, err := rows.Read()
	if bad, isRow := errors.AsType[*csv.ParseError](err); isRow {
		// Going on could take the lines of a value for requests.
		if errors.Is(err, csv.ErrBareQuote) {
			return nil, fmt.Errorf("line %d: %w", t.line+bad.StartLine, errBareQuote)
		}
		return nil, fmt.Errorf("line %d: %w", t.line+bad.StartLine, errOpenQuote)
	}
	if err != nil || !slices.ContainsFunc(cells, hasText) || t.repeatsNames(cells) {
		return nil, err
	}
	number, _ := rows.FieldPos(0)
	if names := countFunc(cells, isColumn); names > 1 && names == countFunc(cells, hasText) {
		return nil, fmt.Errorf("line %d: names other columns than line %d, so reading stops here; send each file by itself", t.line+number, t.line)
	}
	line := &Line{Number: t.line + number}
	line.Record, line.Err = t.request(cells, defaults)
	return line, nil
}

func (t *table) request(cells []string, defaults kafka.Message) (kafka.Message, error) {
	record := kafka.Message{Key: defaults.Key, Value: defaults.Value}
	if len(cells) < t.named {
		return kafka.Message{}, fmt.Errorf("has cells for only %d of %d columns; add a %q for each that is empty, or remove the line", len(cells), t.named, t.separator)
	}
	for i, cell := range cells {
		if t.aligned {
			cell = strings.TrimRight(cell, " ")
		}
		switch {
		case !utf8.ValidString(cell):
			return kafka.Message{}, errEncoding
		case !hasText(cell):
		case i >= len(t.columns) || t.columns[i] == "":
			return kafka.Message{}, fmt.Errorf("has %.64q in column %d, which has no name; name it, or put a cell that holds a %q in quotes", cell, i+1, t.separator)
		default:
			if err := setCell(&record, t.columns[i], cell); err != nil {
				return kafka.Message{}, fmt.Errorf("%.64q %w", t.columns[i], err)
			}
		}
	}
	record.Headers = onTopOf(defaults.Headers, record.Headers)
	return record, nil
}

func setCell(record *kafka.Message, column, cell string) error {
	// An id that has lost digits would replace another row's schedule.
	if (column == "until" || column == "end") && timeparse.LooksRounded([]byte(cell)) || (column == "id" || column == "key") && scientific.MatchString(cell) {
		return fmt.Errorf("is %s, a number that a spreadsheet has rounded; format the column as text, and fill it in again", strings.TrimSpace(cell))
	}
	switch name, isHeader := strings.CutPrefix(column, headerColumn); {
	case isHeader:
		record.Headers = append(record.Headers, kafka.Header{Key: name, Value: []byte(cell)})
	case column == "key":
		record.Key = []byte(cell)
	case column == "value":
		record.Value = []byte(cell)
	case column == "headers":
		return setField(record, column, []byte(strings.TrimSpace(cell)))
	default:
		record.Headers = append(record.Headers, kafka.Header{Key: headerOfField[column], Value: []byte(cell)})
	}
	return nil
}

func hasText(cell string) bool { return strings.TrimSpace(cell) != "" }
