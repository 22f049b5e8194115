package admin

import (
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// errNoSchedule refuses the requests without a target, which only an import may send.
var errNoSchedule = &delay.Error{Code: delay.CodeBadValue, Message: "this delay-resume describes no schedule; leave the header to bridge import"}

// Check decides as intake will, so that a mistake is an answer to the caller and not a dead letter.
func Check(s settings.Settings, m kafka.Message, at time.Time) (delay.Request, error) {
	request, err := delay.Parse(m.Headers, at)
	switch record := (kafkaio.Record{Key: m.Key, Value: m.Value, Headers: m.Headers}); {
	case request.Cancel, request.CancelAll:
		return request, nil
	case record.Size() > kafkaio.MaxRecordBytes:
		return request, &delay.Error{Code: delay.CodeOverLimit, Message: "the record is over 8 MiB; store the payload elsewhere and send a reference"}
	case err != nil:
		return request, err
	case request.Target == "":
		return request, errNoSchedule
	}
	return request, s.CheckTarget(request.Target)
}
