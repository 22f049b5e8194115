package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
)

var (
	errNotObject = errors.New("is not one whole JSON object; put one object on each line, as jq -c '.[]' does for an array")
	errNotUTF8   = errors.New(`is not UTF-8; save the file as UTF-8, and write binary data as {"base64": "..."}`)
	errHeaders   = errors.New(`is not a set of headers; write {"name": "value"} or [["name", "value"]]`)
)

// requestHeaders are the headers that a line may name as fields of its own.
var requestHeaders = []string{
	delay.HeaderTarget, delay.HeaderFor, delay.HeaderUntil, delay.HeaderID, delay.HeaderAction, delay.HeaderPartition,
	delay.HeaderEvery, delay.HeaderBackoff, delay.HeaderMaxInterval, delay.HeaderCron, delay.HeaderTimezone,
	delay.HeaderTimes, delay.HeaderEnd, delay.HeaderMissed, delay.HeaderJitter, delay.HeaderUniqueFor, delay.HeaderExpireAfter,
	delay.HeaderLabel,
}

// headerOfField maps the folded name of a field to its header.
var headerOfField = func() map[string]string {
	headers := make(map[string]string)
	for _, header := range requestHeaders {
		headers[foldName(header)] = header
	}
	return headers
}()

var fieldsAdvice = "use key, value, headers, " + strings.ReplaceAll(strings.Join(requestHeaders, ", "), "delay-", "")

// HeaderOfField returns the request header that a name such as maxInterval stands for.
func HeaderOfField(name string) (header string, known bool) {
	header, known = headerOfField[foldName(name)]
	return header, known
}

var withoutSeparators = strings.NewReplacer("-", "", "_", "", " ", "")

// foldName makes max-interval, maxInterval and DELAY_MAX_INTERVAL the same.
func foldName(name string) string {
	return strings.TrimPrefix(withoutSeparators.Replace(strings.ToLower(name)), "delay")
}

// decodeRequest reads one line on top of defaults.
func decodeRequest(line []byte, defaults kafka.Message) (kafka.Message, error) {
	if !utf8.Valid(line) {
		return kafka.Message{}, errNotUTF8
	}
	fields, ok := membersOf(line)
	if !ok {
		if cause := json.Unmarshal(line, new(json.RawMessage)); cause != nil {
			return kafka.Message{}, fmt.Errorf("%w (%w)", errNotObject, cause)
		}
		return kafka.Message{}, errNotObject
	}
	record := kafka.Message{Key: defaults.Key, Value: defaults.Value}
	seen := make([]string, 0, len(fields))
	for _, field := range fields {
		name := foldName(field.name)
		if slices.Contains(seen, name) {
			return kafka.Message{}, fmt.Errorf("%.64q is given twice; remove one", field.name)
		}
		seen = append(seen, name)
		if err := setField(&record, name, field.value); err != nil {
			return kafka.Message{}, fmt.Errorf("%.64q %w", field.name, err)
		}
	}
	record.Headers = onTopOf(defaults.Headers, record.Headers)
	return record, nil
}

func setField(record *kafka.Message, name string, value json.RawMessage) error {
	switch name {
	case "key":
		return (*Bytes)(&record.Key).UnmarshalJSON(value)
	case "value":
		return (*Bytes)(&record.Value).UnmarshalJSON(value)
	case "headers":
		headers, ok := headersOf(value)
		if !ok && string(value) != `""` {
			return errHeaders
		}
		for _, header := range headers {
			if err := addHeader(record, header.name, header.value); err != nil {
				return err
			}
		}
		return nil
	}
	header, known := headerOfField[name]
	if !known {
		return errors.New("is not a field; " + fieldsAdvice)
	}
	return addHeader(record, header, value)
}

func addHeader(record *kafka.Message, name string, value json.RawMessage) error {
	header := kafka.Header{Key: name}
	err := (*Bytes)(&header.Value).UnmarshalJSON(value)
	record.Headers = append(record.Headers, header)
	return err
}

type member struct {
	name  string
	value json.RawMessage
}

// membersOf reads a JSON object in order, which a map would lose.
func membersOf(object []byte) ([]member, bool) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return nil, false
	}
	var members []member
	for decoder.More() {
		token, err := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		if err != nil || !isName || decoder.Decode(&value) != nil {
			return nil, false
		}
		members = append(members, member{name, value})
	}
	_, err := decoder.Token()
	return members, err == nil && decoder.InputOffset() == int64(len(object))
}

// headersOf reads an object, or a list of pairs or of {"name", "value"} objects.
func headersOf(value json.RawMessage) ([]member, bool) {
	if value[0] == '{' {
		return membersOf(value)
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return nil, false
	}
	headers := make([]member, len(items))
	for i, item := range items {
		var pair []json.RawMessage
		var named struct{ Name, Value json.RawMessage }
		if json.Unmarshal(item, &named) == nil && named.Name != nil && named.Value != nil {
			pair = []json.RawMessage{named.Name, named.Value}
		} else if json.Unmarshal(item, &pair) != nil {
			return nil, false
		}
		if len(pair) != 2 || pair[0][0] != '"' || json.Unmarshal(pair[0], &headers[i].name) != nil {
			return nil, false
		}
		headers[i].value = pair[1]
	}
	return headers, true
}
