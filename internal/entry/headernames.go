package entry

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
)

// commonHeaders are names that client libraries put on every record. An entry
// holds one as its place here, so names may only be added, at the end, in a new format.
var commonHeaders = []string{
	"traceparent", "tracestate", "baggage", "b3", "uber-trace-id", "X-Amzn-Trace-Id",
	"x-datadog-trace-id", "x-datadog-parent-id", "x-datadog-sampling-priority", "x-datadog-tags",
	"content-type", "contentType", "__TypeId__", "spring_json_header_types", "kafka_correlationId", "kafka_replyTopic",
	"ce_specversion", "ce_id", "ce_source", "ce_type", "ce_time", "ce_subject",
	"scheduler-epoch", "scheduler-target-topic", "scheduler-target-key",
}

// appendHeaderName writes a common name as a negative length.
func appendHeaderName(dst []byte, name string) []byte {
	if at := slices.Index(commonHeaders, name); at >= 0 {
		return kbin.AppendVarint(dst, int32(-1-at))
	}
	return kbin.AppendVarintString(dst, name)
}

func readHeaderName(in *kbin.Reader) string {
	ahead := *in
	if at := int(-1 - ahead.Varint()); at >= 0 && at < len(commonHeaders) {
		*in = ahead
		return commonHeaders[at]
	}
	return in.UnsafeVarintString()
}
