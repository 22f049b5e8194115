package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

// offerTimeout is how long a broker that is down or hung delays CheckVersions.
const offerTimeout = 2 * time.Second

type versionRange struct{ min, max int16 }

// needs lists the requests that the bridge cannot run without. The highest
// version is kafka-go's wherever kafka-go encodes the request.
var needs = map[kmsg.Key]struct {
	versionRange
	purpose string
}{
	kmsg.Produce:         {versionRange{3, 13}, "to write headers"},
	kmsg.Fetch:           {versionRange{4, 13}, "for read_committed fetches"},
	kmsg.ListOffsets:     {versionRange{2, 6}, "for read_committed offsets"},
	kmsg.Metadata:        {versionRange{4, 12}, "to ask about a topic without creating it"},
	kmsg.OffsetCommit:    {versionRange{2, 7}, "to record finished work"},
	kmsg.OffsetFetch:     {versionRange{2, 5}, "to read that record"},
	kmsg.FindCoordinator: {versionRange{0, 2}, "for the consumer group"},
	kmsg.JoinGroup:       {versionRange{1, 7}, "for time to drain in a rebalance"},
	kmsg.Heartbeat:       {versionRange{0, 4}, "for the consumer group"},
	kmsg.LeaveGroup:      {versionRange{0, 4}, "for the consumer group"},
	kmsg.SyncGroup:       {versionRange{0, 5}, "for the consumer group"},
	kmsg.DescribeGroups:  {versionRange{0, 5}, "to see who is in the group before joining it"},
}

// UnsupportedError names what the bridge needs of a broker that does not offer it.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

// IsUnsupported reports whether err is or wraps an UnsupportedError.
func IsUnsupported(err error) bool {
	_, found := errors.AsType[UnsupportedError](err)
	return found
}

// Offer is the API versions that a broker serves.
type Offer map[kmsg.Key]versionRange

func askVersions(conn io.ReadWriter) (Offer, error) {
	var versions kmsg.ApiVersionsResponse
	if err := converse(conn, new([]byte), new(kmsg.ApiVersionsRequest), &versions); err != nil || versions.ErrorCode != 0 {
		return nil, cmp.Or(err, codeError(versions.ErrorCode))
	}
	offer := make(Offer, len(versions.ApiKeys))
	for _, api := range versions.ApiKeys {
		offer[kmsg.Key(api.ApiKey)] = versionRange{api.MinVersion, api.MaxVersion}
	}
	return offer, nil
}

// Has reports whether the broker serves that version of a request, or a later one.
func (o Offer) Has(key kmsg.Key, version int16) bool {
	offered, found := o[key]
	return found && offered.max >= version
}

// HasEpochs reports whether the broker tells its leader epochs. Earlier versions
// of OffsetForLeaderEpoch are for other brokers, and need a right on the cluster.
func (o Offer) HasEpochs() bool {
	return o.Has(kmsg.Metadata, 7) && o.Has(kmsg.OffsetForLeaderEpoch, 3)
}

// lacks is the opposite of Has, and false of a broker that has never answered.
func (b *broker) lacks(key kmsg.Key, version int16) bool {
	offer := b.offered.Load()
	return offer != nil && !offer.Has(key, version)
}

// choose returns the highest version, up to most, that both sides speak.
func (o Offer) choose(key kmsg.Key, most int16) (int16, error) {
	offered, found := o[key]
	need := needs[key]
	if version := min(offered.max, most); found && version >= max(offered.min, need.min) {
		return version, nil
	}
	has := "none"
	if found {
		has = fmt.Sprintf("%d to %d", offered.min, offered.max)
	}
	wanted := strings.TrimSpace(fmt.Sprintf("%s %d to %d %s", key.Name(), need.min, most, need.purpose))
	return 0, UnsupportedError("the bridge needs " + wanted + ", and the broker offers " + has)
}

// CheckVersions returns, by address, what each broker within reach offers. An
// UnsupportedError names all that one of them lacks for publishing with the given
// codec, and for everything else that the bridge cannot do without. An
// OtherClusterError means that they are not all of one cluster.
func (c *Client) CheckVersions(ctx context.Context, codec kafka.Compression) (map[string]Offer, error) {
	if _, err := c.Topics(ctx); err != nil && !IsUnsupported(err) {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, offerTimeout)
	defer cancel()
	addrs := c.candidates()
	var asking errgroup.Group
	for _, addr := range addrs {
		asking.Go(func() error {
			if err := c.reach(ctx, addr); IsOtherCluster(err) {
				return err
			}
			return nil // one that does not answer is checked at its first request instead
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}

	offers := make(map[string]Offer)
	for _, addr := range addrs {
		if offer := c.broker(addr).offered.Load(); offer != nil {
			if shortcomings := offer.shortcomings(codec); shortcomings != "" {
				return nil, fmt.Errorf("broker %s: %w", addr, shortcomings)
			}
			offers[addr] = *offer
		}
	}
	return offers, nil
}

func (o Offer) shortcomings(codec kafka.Compression) UnsupportedError {
	var found []string
	for _, key := range slices.Sorted(maps.Keys(needs)) {
		if _, err := o.choose(key, needs[key].max); err != nil {
			found = append(found, err.Error())
		}
	}
	if codec == kafka.Zstd && !o.Has(kmsg.Produce, 7) {
		found = append(found, "BRIDGE_COMPRESSION=zstd needs Produce 7")
	}
	return UnsupportedError(strings.Join(found, "; "))
}
