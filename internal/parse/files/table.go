package files

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// headerColumn starts the name of a column that is one of the message's headers.
	headerColumn = "header:"
	// mostTitleLines may stand above the columns' names.
	mostTitleLines = 20
)

var errNoTable = errors.New("the file is neither JSON Lines nor CSV that starts with the names of its columns; " + fieldsAdvice)

// A table is the layout of a CSV file.
type table struct {
	separator rune
	padded    bool     // a space follows each separator
	aligned   bool     // and goes before it
	columns   []string // folded names; "" for a column with none
	named     int      // the number of columns up to the last with a name
	line      int      // the line of the names
}

// readTable reads up to the row of names. The separator is the one by which most names are known.
func readTable(input *bufio.Reader) (*table, error) {
	for number := 1; number <= mostTitleLines; number++ {
		text, err := input.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		var best *table
		var names []string
		mostKnown := 0
		for _, separator := range ",;\t|" {
			t := &table{separator: separator, padded: separator != '\t' && strings.Contains(text, string(separator)+" "), line: number}
			t.aligned = strings.Contains(text, " "+string(separator))
			cells, _ := t.rows(strings.NewReader(text)).Read() // a title need not be CSV
			// One known word among several is more likely a title, or a row with no names above it.
			if known := countFunc(cells, isColumn); known > mostKnown && (known > 1 || countFunc(cells, hasText) <= 2) {
				best, names, mostKnown = t, cells, known
			}
		}
		if best != nil {
			return best, best.name(names)
		}
	}
	return nil, errNoTable
}

func (t *table) name(names []string) error {
	for i, name := range names {
		column := columnOf(name)
		switch {
		case !hasText(name):
		case !isColumn(name):
			return fmt.Errorf("line %d: the column %.64q is not a field; remove it, or %s, or %sNAME", t.line, name, fieldsAdvice, headerColumn)
		case slices.Contains(t.columns, column):
			return fmt.Errorf("line %d: the column %.64q is given twice; remove one", t.line, name)
		default:
			t.named = i + 1
		}
		t.columns = append(t.columns, column)
	}
	return nil
}

func (t *table) rows(input io.Reader) *csv.Reader {
	rows := csv.NewReader(input)
	rows.Comma, rows.TrimLeadingSpace, rows.FieldsPerRecord = t.separator, t.padded, -1
	return rows
}

// repeatsNames finds the row of names in files that were joined.
func (t *table) repeatsNames(cells []string) bool {
	return slices.EqualFunc(cells, t.columns, func(cell, column string) bool { return columnOf(cell) == column })
}

func columnOf(name string) string {
	name = strings.TrimSpace(strings.TrimPrefix(name, byteOrderMark))
	if prefix, header, found := strings.Cut(name, ":"); found && strings.EqualFold(prefix+":", headerColumn) {
		return headerColumn + strings.TrimSpace(header)
	}
	return foldName(name)
}

func isColumn(name string) bool {
	column := columnOf(name)
	return headerOfField[column] != "" || column == "key" || column == "value" || column == "headers" ||
		strings.HasPrefix(column, headerColumn) && column != headerColumn
}

func countFunc(cells []string, counts func(string) bool) (count int) {
	for _, cell := range cells {
		if counts(cell) {
			count++
		}
	}
	return count
}

// withLineFeeds reads a file whose first line ends in a lone CR, as "CSV (Macintosh)" does.
func withLineFeeds(input *bufio.Reader) io.Reader {
	start, _ := input.Peek(input.Buffered())
	if end := bytes.IndexAny(start, "\r\n"); end >= 0 && start[end] == '\r' && end+1 < len(start) && start[end+1] != '\n' {
		return returnsAsFeeds{input}
	}
	return input
}

type returnsAsFeeds struct{ io.Reader }

func (r returnsAsFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
