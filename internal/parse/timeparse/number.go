package timeparse

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"
)

var (
	errNotNumber = errors.New("is not a number; write one such as 2 or 1.5")
	errNotCount  = errors.New("is not a whole number of 0 or more; write one such as 3")
	errComma     = errors.New("has a comma that could mark decimals or thousands; write 1.5 or 1500")
)

// Count reads a whole number that is not negative: as text, where 3.0 counts
// as 3, or as the 4 or 8 big-endian bytes of a Java int or long.
func Count(value []byte) (int64, error) {
	if len(value) == 4 && value[0] == 0 && value[1] == 0 {
		return int64(binary.BigEndian.Uint32(value)), nil
	}
	if len(value) == 8 && binary.BigEndian.Uint32(value) == 0 {
		return int64(binary.BigEndian.Uint32(value[4:])), nil
	}
	whole, rest := cutDigits(strings.TrimPrefix(string(Trim(value)), "+"))
	// Three zeros after the point could be a German thousand.
	if whole == "" || rest != "" && rest != ".0" && rest != ".00" {
		return 0, errNotCount
	}
	count, ok := decimal{whole: whole}.times(1)
	if !ok {
		return 0, ErrOutOfRange
	}
	return count, nil
}

// Number reads a decimal number that is not negative.
func Number(text string) (float64, error) {
	if len(text) > maxLength {
		return 0, errNotNumber
	}
	number, rest, err := cutDecimal(strings.TrimPrefix(tidy(text), "+"))
	if errors.Is(err, errComma) {
		return 0, err
	}
	if err != nil || rest != "" {
		return 0, errNotNumber
	}
	value, err := strconv.ParseFloat("0"+number.whole+"."+number.fraction+"0", 64)
	if err != nil {
		return 0, ErrOutOfRange
	}
	return value, nil
}

// A decimal is kept as digits, since a float64 cannot hold an instant to the
// nanosecond and would turn 0.1 s into slightly more than 100 ms.
type decimal struct{ whole, fraction string }

// cutDecimal reads the number that starts text, such as 12, 1.5, .5, 1,5 or 1.2E9.
func cutDecimal(text string) (number decimal, rest string, err error) {
	number.whole, rest = cutDigits(text)
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
		comma := rest[0] == ','
		number.fraction, rest = cutDigits(rest[1:])
		if comma && (len(number.fraction) == 3 || number.whole == "" || strings.HasPrefix(rest, ",")) {
			return decimal{}, "", errComma
		}
	}
	if number == (decimal{}) {
		return decimal{}, "", errNotNumber
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		sign, unsigned := cutSign(rest[1:])
		if digits, after := cutDigits(unsigned); digits != "" && len(digits) <= 3 {
			places := smallNumber(digits)
			if sign < 0 {
				places = -places
			}
			return number.shift(places), after, nil
		}
	}
	return number, rest, nil
}

// shift multiplies by ten to the power of places.
func (d decimal) shift(places int) decimal {
	zeros := strings.Repeat("0", max(places, -places))
	digits := zeros + d.whole + d.fraction + zeros
	point := len(zeros) + len(d.whole) + places
	return decimal{digits[:point], digits[point:]}
}

func (d decimal) isZero() bool {
	return strings.Trim(d.whole, "0") == "" && strings.Trim(d.fraction, "0") == ""
}

// times returns the whole part of d × unit, and false if that overflows.
func (d decimal) times(unit int64) (int64, bool) {
	var whole, part int64
	for i := range len(d.whole) {
		digit := int64(d.whole[i] - '0')
		if whole > (math.MaxInt64-digit)/10 {
			return 0, false
		}
		whole = whole*10 + digit
	}
	for i := len(d.fraction) - 1; i >= 0; i-- {
		part = (part + int64(d.fraction[i]-'0')*unit) / 10
	}
	if whole > (math.MaxInt64-part)/unit {
		return 0, false
	}
	return whole*unit + part, true
}
