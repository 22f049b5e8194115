package admin

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/delay"
)

// LabelReceipt says that Kafka has a cancel-all.
type LabelReceipt struct {
	Label  string `json:"label"`
	Source string `json:"source"`
}

// CancelAll cancels every schedule that has the label, stored or still unread.
func (a *Admin) CancelAll(ctx context.Context, label string) (LabelReceipt, error) {
	message, err := delay.CancelAll(label)
	if err != nil {
		return LabelReceipt{}, err
	}
	receipt, err := a.send(ctx, message)
	label, _ = checkLabel(label)
	return LabelReceipt{label, receipt.Source}, err
}

// LabelCount is how many schedules a cancel-all would stop now.
type LabelCount struct {
	Label   string `json:"label"`
	Pending int64  `json:"pending"`
}

// CountLabel costs the same however many have the label. It fails during a rebuild.
func (a *Admin) CountLabel(ctx context.Context, label string) (count LabelCount, err error) {
	if count.Label, err = checkLabel(label); err == nil {
		err = a.checkWhole(ctx)
	}
	if err == nil {
		count.Pending, err = a.store.CountLabel(ctx, count.Label)
	}
	return count, err
}

// checkLabel returns one label as it is stored.
func checkLabel(label string) (string, error) {
	message, err := delay.CancelAll(label)
	if err != nil {
		return "", refuse(CodeBadRequest, "%.160q is not one label, which has 1 to 128 bytes and no comma", label)
	}
	request, err := delay.Parse(message.Headers, time.Now())
	return request.Labels, err
}
