package delay

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

const maxLabels, maxLabelBytes = 8, 128

// labels returns them sorted, each once, and separated by commas.
func (f *fields) labels() (string, error) {
	if !f.has(fieldLabel) {
		return "", nil
	}
	// Quotes that the first label does not close are around the whole list.
	list := f[fieldLabel]
	if first, _, _ := bytes.Cut(list, []byte(",")); bytes.Equal(timeparse.Trim(first), bytes.TrimSpace(first)) {
		list = timeparse.Trim(list)
	}
	var labels []string
	for label := range bytes.SplitSeq(list, []byte(",")) {
		switch label = timeparse.Trim(label); {
		case len(label) > maxLabelBytes:
			return "", f.refuse(CodeOverLimit, fieldLabel, "has a label of "+strconv.Itoa(len(label))+" bytes; use at most 128")
		case len(label) == 0, slices.Contains(labels, string(label)):
		case len(labels) == maxLabels:
			return "", f.refuse(CodeOverLimit, fieldLabel, "has over 8 labels; use fewer")
		default:
			labels = append(labels, string(label))
		}
	}
	slices.Sort(labels)
	return strings.Join(labels, ","), nil
}

// cancelAll refuses an id, since whoever gives one may mean to cancel that alone.
func (f *fields) cancelAll() (Request, error) {
	label, err := f.labels()
	switch {
	case err != nil:
		return Request{}, err
	case label == "":
		return Request{}, &Error{CodeMissingHeader, "delay-label is missing; cancel-all needs the label of the schedules to stop"}
	case strings.Contains(label, ","):
		return Request{}, f.refuse(CodeConflict, fieldLabel, "has several labels, and cancel-all takes one; send a request for each")
	case f.has(fieldID):
		return Request{}, f.refuse(CodeConflict, fieldID, "and cancel-all exclude each other; remove it, or write cancel to stop that one schedule")
	}
	return Request{CancelAll: true, Labels: label, Partition: AnyPartition}, nil
}
