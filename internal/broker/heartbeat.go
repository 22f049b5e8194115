package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Heartbeat asks the coordinator at addr whether a member's generation still
// stands. kafka-go's own call reads the error code from the wrong field of the
// reply, and so reports success to a member that the group has dropped.
func (c *Client) Heartbeat(ctx context.Context, addr, group string, generation int, memberID string) error {
	req := kmsg.NewPtrHeartbeatRequest()
	req.Version, req.Group, req.Generation, req.MemberID = 4, group, int32(generation), memberID
	var res kmsg.HeartbeatResponse
	buf, err := c.call(ctx, addr, req, &res)
	if err != nil {
		return err
	}
	releaseBuffer(buf)
	return codeError(res.ErrorCode)
}
