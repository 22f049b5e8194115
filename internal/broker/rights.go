package broker

import (
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Rights is the set of operations that a broker says this client may do on one resource.
type Rights int32

// Lacks is false if the broker did not say.
func (r Rights) Lacks(operation kmsg.ACLOperation) bool {
	return r != math.MinInt32 && r&(1<<operation) == 0
}

// TopicRights asks about a topic without using it. One that may not even be described is an error.
func (c *Client) TopicRights(ctx context.Context, name string) (Rights, error) {
	res, err := c.describeCluster(ctx, []kmsg.MetadataRequestTopic{{Topic: &name}})
	if err != nil {
		return 0, err
	}
	if len(res.Topics) != 1 {
		return 0, errors.New("the broker's reply leaves out the topic")
	}
	return Rights(res.Topics[0].AuthorizedOperations), codeError(res.Topics[0].ErrorCode)
}

// GroupRights is TopicRights for a consumer group. It knows nothing of one that does not exist yet.
func (c *Client) GroupRights(ctx context.Context, group string) (Rights, error) {
	addr, err := c.Coordinator(ctx, group)
	if err != nil {
		return 0, err
	}
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Version, req.Groups, req.IncludeAuthorizedOperations = 5, []string{group}, true
	var res kmsg.DescribeGroupsResponse
	buf, err := c.call(ctx, addr, req, &res)
	if err != nil {
		return 0, err
	}
	defer releaseBuffer(buf)
	if len(res.Groups) != 1 {
		return 0, errors.New("the broker's reply leaves out the group")
	}
	return Rights(res.Groups[0].AuthorizedOperations), codeError(res.Groups[0].ErrorCode)
}

// ClusterID returns the name that the cluster gives itself.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	res, err := c.describeCluster(ctx, []kmsg.MetadataRequestTopic{})
	if err != nil || res.ClusterID == nil {
		return "", err
	}
	return *res.ClusterID, nil
}

func (c *Client) describeCluster(ctx context.Context, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	return askAny(ctx, c, func(ctx context.Context, addr string) (*kmsg.MetadataResponse, error) {
		req := kmsg.NewPtrMetadataRequest()
		req.Version, req.Topics, req.IncludeTopicAuthorizedOperations = 12, topics, true
		var res kmsg.MetadataResponse
		buf, err := c.call(ctx, addr, req, &res)
		if err == nil {
			releaseBuffer(buf)
		}
		return &res, err
	})
}
