// Package timeparse reads durations, instants, time zones and numbers as
// programs print them and as people type them. What could mean two things is
// refused, never guessed.
//
// An error is a phrase that follows the value, as in `"30" has no unit; ...`.
// It names the fix and never repeats the input, so callers choose how to
// quote and shorten it.
package timeparse

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode"
)

// ErrOutOfRange is the error for a value that is well formed but too large.
var ErrOutOfRange = errors.New("is too large; write a smaller value")

// maxLength bounds the work spent on one value. No real spelling comes near it.
const maxLength = 200

// Trim removes the space around a value and one pair of quotes, which JSON
// header mappers and shells add. The result may share memory with value.
func Trim(value []byte) []byte {
	if len(value) == 0 || isAlphanumeric(value[0]) && isAlphanumeric(value[len(value)-1]) {
		return value
	}
	value = bytes.TrimFunc(value, isBlank)
	last := len(value) - 1
	if last < 1 || value[0] != value[last] || value[0] != '"' && value[0] != '\'' {
		return value
	}
	if bytes.IndexByte(value, '\\') >= 0 {
		var unescaped string
		if json.Unmarshal(bytes.Clone(value), &unescaped) == nil {
			return bytes.TrimFunc([]byte(unescaped), isBlank)
		}
	}
	return bytes.TrimFunc(value[1:last], isBlank)
}

// tidy returns a trimmed copy of text with single plain spaces and ASCII minus
// signs. Because it copies, the callers' arguments stay off the heap.
func tidy(text string) string {
	words := bytes.FieldsFunc(Trim([]byte(text)), isBlank)
	return strings.ReplaceAll(string(bytes.Join(words, []byte(" "))), "\u2212", "-")
}

// isBlank includes the byte order mark, which Windows tools put before text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

// cutDigits splits text after its leading digits.
func cutDigits(text string) (digits, rest string) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

// cutSign removes a leading sign. It returns -1 or 1, or 0 if there is none.
func cutSign(text string) (sign int, rest string) {
	switch {
	case strings.HasPrefix(text, "-"):
		return -1, text[1:]
	case strings.HasPrefix(text, "+"):
		return 1, text[1:]
	}
	return 0, text
}

// smallNumber reads a few digits that the caller has checked. None give 0.
func smallNumber(digits string) int {
	n := 0
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
