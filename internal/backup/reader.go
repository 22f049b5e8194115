package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/delaybridge/delaybridge/internal/parse/files"
)

var errNotExport = errors.New(`is not the first line of an export, which starts {"kind":"export"; ` +
	"give the file as bridge export wrote it, uncompressed, or use bridge send --file for a file of requests")

// Line is one of a file's Head, an Item, or the reason why it is neither. The end line has none of them.
type Line struct {
	Number int
	Head   *Head
	Item   *Item
	Err    error
}

// Read gives a file's lines in batches, and the Head before any other. An error is final: the file
// is no export, has a newer format, or is not whole.
func Read(input io.Reader) iter.Seq2[[]Line, error] {
	return func(yield func([]Line, error) bool) {
		var r reader
		for batch, err := range files.Batches(input, r.decode) {
			if !yield(batch, err) || err != nil {
				return
			}
		}
		if err := r.checkWhole(); err != nil {
			yield(nil, err)
		}
	}
}

type reader struct {
	begun       bool
	end         *end
	last, items int
}

func (r *reader) decode(number int, text []byte) (line Line, final error) {
	line.Number, r.last = number, number
	if !r.begun {
		r.begun = true
		line.Head, final = decodeHead(text)
		return line, final
	}
	if r.end != nil {
		return line, errors.New("follows the end line, so reading stops here; import each file by itself")
	}

	// Nearly every line is an item, and is decoded only once.
	item := new(Item)
	err := decodeStrictly(text, item)
	if err != nil && utf8.Valid(text) {
		var loose struct{ Kind Kind }
		if json.Unmarshal(text, &loose) == nil {
			item.Kind = loose.Kind
		}
	}
	switch item.Kind {
	case KindExport:
		return line, errors.New("begins another export before this one has ended, so reading stops here; import each file by itself")
	case KindEnd:
		r.end = new(end)
		return line, decodeStrictly(text, r.end)
	case KindPolicy, KindSchedule, KindLetter, KindWindow:
	case "":
		if err == nil {
			err = errors.New(`has no "kind"; write schedule, letter, window or policy`)
		}
	default:
		err = fmt.Errorf("has the kind %.64q, which this release does not know; import it with the release that wrote it", item.Kind)
	}
	if r.items++; err == nil {
		line.Item = item
	}
	line.Err = err
	return line, nil
}

// decodeHead looks at the format before anything else, which a newer one may have changed.
func decodeHead(text []byte) (*Head, error) {
	var version struct {
		Kind   Kind
		Format int
	}
	if json.Unmarshal(text, &version) != nil || version.Kind != KindExport || version.Format < 1 {
		return nil, errNotExport
	}
	if version.Format > Format {
		return nil, fmt.Errorf("the file has format %d and this release reads format %d; import it with the release that wrote it, or a later one", version.Format, Format)
	}
	head := new(Head)
	return head, explain(json.Unmarshal(text, head))
}

// decodeStrictly refuses an unknown field, since dropping it could change what a schedule does.
func decodeStrictly(text []byte, into any) error {
	if !utf8.Valid(text) {
		return errors.New("is not UTF-8; use the file as bridge export wrote it")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return explain(err)
	}
	if decoder.InputOffset() != int64(len(text)) {
		return errors.New("has more than one JSON value; put one object on each line")
	}
	return nil
}

// explain words the decoder's errors without Go's types.
func explain(err error) error {
	if err == nil {
		return nil
	}
	_, badSyntax := errors.AsType[*json.SyntaxError](err)
	mismatch, badType := errors.AsType[*json.UnmarshalTypeError](err)
	if badSyntax || errors.Is(err, io.ErrUnexpectedEOF) || badType && mismatch.Field == "" {
		return errors.New("is not one whole JSON object; the file may be damaged or cut short")
	}
	if badType {
		return fmt.Errorf("%q cannot be this %.64s; write %s", mismatch.Field, mismatch.Value, wanted(mismatch.Type))
	}
	if name, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return fmt.Errorf("has the field %.64s, which this release does not know; remove it, or import it with the release that wrote it", name)
	}
	return err
}

func wanted(t reflect.Type) string {
	switch value := reflect.Zero(t); {
	case value.CanInt():
		return "a whole number"
	case value.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.String || t == reflect.TypeFor[Instant]():
		return "a string"
	}
	return "an object"
}

func (r *reader) checkWhole() error {
	switch {
	case !r.begun:
		return errors.New("the file is empty; the export that was to write it may have failed")
	case r.end == nil:
		return fmt.Errorf("the file is cut short: it stops at line %d with no end line; import a whole copy, which adds just the rest", r.last)
	case r.end.Count != nil && *r.end.Count != r.items:
		return fmt.Errorf(`the file has %d lines between its first and its last, and was written with %d; import a whole copy, or if it was edited on purpose, remove "count" from its last line`,
			r.items, *r.end.Count)
	}
	return nil
}
