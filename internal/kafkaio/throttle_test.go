package kafkaio

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottlesThatOverlapCountOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := NewClient(Config{})
		client.NoteThrottle(ThrottleProduce, 4*time.Second)
		time.Sleep(time.Second)
		client.NoteThrottle(ThrottleProduce, time.Second)
		client.NoteThrottle(ThrottleProduce, 5*time.Second)
		time.Sleep(time.Minute)
		client.NoteThrottle(ThrottleProduce, 2*time.Second)

		if got := client.Throttle(ThrottleProduce); got.Total != 8*time.Second || time.Until(got.Until) != 2*time.Second {
			t.Errorf("got %v in all and %v to go, want 8s and 2s", got.Total, time.Until(got.Until))
		}
		if got := client.Throttle(ThrottleFetch); got.Total != 0 {
			t.Errorf("fetches have %v", got.Total)
		}
	})
}
