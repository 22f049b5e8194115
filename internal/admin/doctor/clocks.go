package doctor

import (
	"context"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	// tolerableSkew is half the margin that a timely cancel has.
	tolerableSkew = 500 * time.Millisecond
	// trafficWait is how long the doctor waits for somebody's request, since it sends none itself.
	trafficWait = time.Second

	synchronise = "Run NTP on the Kafka brokers, the Redis servers and the bridge's machines."
)

func (e *exam) checkLocalClock() {
	e.judgeSkew("local-clock", "this machine", time.Since(e.store.Now()))
}

func (e *exam) judgeSkew(check, whose string, ahead time.Duration) {
	switch ahead = ahead.Round(time.Millisecond); {
	case ahead > tolerableSkew:
		e.warn(check, synchronise, "%s is %s ahead of Redis", whose, ahead)
	case ahead < -tolerableSkew:
		e.warn(check, synchronise, "%s is %s behind Redis", whose, -ahead)
	default:
		e.pass(check, "%s is within %s of Redis", whose, tolerableSkew)
	}
}

// checkBrokerClock matters because delay-for counts from a broker's clock and ends by Redis's.
func (e *exam) checkBrokerClock(ctx context.Context, topics []requestTopic) {
	const check = "broker-clock"
	at := slices.IndexFunc(topics, func(t requestTopic) bool { return t.config[timestampType] == "LogAppendTime" })
	if at < 0 {
		e.skip(check, "no request topic is known to be stamped by the broker")
		return
	}
	switch ahead, measured, err := brokerSkew(ctx, e.kafka, topics[at].Topic, e.store.Now); {
	case err != nil:
		e.skip(check, "%v", err)
	case !measured:
		e.skip(check, "no request stamped by a broker arrived within %s; run this again under traffic", trafficWait)
	default:
		e.judgeSkew(check, "a Kafka broker", ahead)
	}
}

// brokerSkew watches requests arrive. Each was stamped between two readings of Redis's clock, so the
// furthest that a stamp lies outside them is the least that the clocks differ.
func brokerSkew(ctx context.Context, kafka *kafkaio.Client, topic kafkaio.Topic, redisNow func() time.Time) (ahead time.Duration, measured bool, err error) {
	earliest := redisNow()
	before, err := kafka.Offsets(ctx, topic, kafkaio.LogEnd)
	for giveUp := time.Now().Add(trafficWait); err == nil && !measured && time.Now().Before(giveUp); {
		backoff.Sleep(ctx, trafficWait/10)
		var after []int64
		after, err = kafka.Offsets(ctx, topic, kafkaio.LogEnd)
		latest := redisNow()
		for partition := 0; err == nil && partition < len(after); partition++ {
			newest := max(before[partition], after[partition]-1)
			_, err = kafka.ReadRange(ctx, topic, int32(partition), newest, after[partition], func(r *kafkaio.Record) bool {
				stamp := time.UnixMilli(r.Timestamp)
				if outside := max(stamp.Sub(latest), 0) + min(stamp.Sub(earliest), 0); r.BrokerTime && outside.Abs() >= ahead.Abs() {
					ahead, measured = outside, true
				}
				return false
			})
		}
		if !measured {
			before = after
		}
	}
	return ahead, measured, err
}
