// Package files is the JSON Lines form of Kafka records: the requests that
// bridge send reads from a file, and the records that bridge watch prints.
// Requests may also be CSV.
package files

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Bytes is a key, a value or a header's value. In JSON it is null, a string if
// it is UTF-8, or {"base64": "..."}. Any other JSON is read as its own text, so
// a JSON payload needs no second layer of quotes and a long number loses no digit.
type Bytes []byte

// MarshalJSON escapes every character that a terminal might act on.
func (b Bytes) MarshalJSON() ([]byte, error) {
	switch {
	case b == nil:
		return []byte("null"), nil
	case !utf8.Valid(b):
		return fmt.Appendf(nil, `{"base64":"%s"}`, base64.StdEncoding.EncodeToString(b)), nil
	}
	text := append(make([]byte, 0, len(b)+2), '"')
	for _, r := range string(b) {
		switch {
		case r == '"' || r == '\\':
			text = append(text, '\\', byte(r))
		case r == '\n':
			text = append(text, `\n`...)
		case unicode.IsPrint(r):
			text = utf8.AppendRune(text, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				text = fmt.Appendf(text, `\u%04x`, unit)
			}
		}
	}
	return append(text, '"'), nil
}

// UnmarshalJSON keeps null and empty apart.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
		*b = nil
		return nil
	case data[0] == '"':
		return b.readString(data)
	case data[0] == '{' && bytes.Contains(data, []byte(`"base64"`)):
		var object map[string]string
		if json.Unmarshal(data, &object) == nil && len(object) == 1 {
			if encoded, found := object["base64"]; found {
				return b.readBase64(encoded)
			}
		}
	}
	*b = bytes.Clone(data)
	return nil
}

// replacementEscape finds U+FFFD written out, as opposed to put in by the decoder.
var replacementEscape = regexp.MustCompile(`(?i)\\ufffd|\x{fffd}`)

func (b *Bytes) readString(data []byte) error {
	if !bytes.Contains(data, []byte(`\`)) {
		*b = bytes.Clone(data[1 : len(data)-1])
		return nil
	}
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	*b = append(Bytes{}, text...)
	if replaced := bytes.Count(*b, []byte("\ufffd")); replaced > 0 && replaced > len(replacementEscape.FindAll(data, -1)) {
		return errors.New(`has half of a \u surrogate pair; write binary data as {"base64": "..."}`)
	}
	return nil
}

func (b *Bytes) readBase64(encoded string) error {
	decoded, err := base64.StdEncoding.AppendDecode(Bytes{}, []byte(encoded))
	if err != nil {
		return errors.New("has bad base64; use the standard alphabet, with padding")
	}
	*b = decoded
	return nil
}
