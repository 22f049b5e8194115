package kafkaio

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// kafka43 is the metadata.version that Kafka 4.3 was the first to support.
const kafka43 = 30

// MayDropMarkers reports whether a broker is of a release that may have KAFKA-20734: its coordinator takes a partition
// with no leader for deleted, and ends a transaction without telling it. A broker does not say which patches it has.
func (c *Client) MayDropMarkers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, offerTimeout)
	defer cancel()
	return slices.ContainsFunc(c.candidates(), func(addr string) bool {
		var res kmsg.ApiVersionsResponse
		err := c.call(ctx, addr, &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: clientID, ClientSoftwareVersion: "0"}, &res)
		return err == nil && slices.ContainsFunc(res.SupportedFeatures, func(f kmsg.ApiVersionsResponseSupportedFeature) bool {
			return f.Name == "metadata.version" && f.MaxVersion >= kafka43
		})
	})
}
