package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	crowdSize    = 1_000_000
	timedCalls   = 50
	phases       = 10
	phaseLength  = 2 * time.Second
	trickleBatch = 10
	trickleBeat  = 10 * time.Millisecond
)

// BenchmarkReadsWithAMillionPending gives the figures of docs/performance.md. It ignores b.N.
func BenchmarkReadsWithAMillionPending(b *testing.B) {
	kit.Patience = 5 * time.Minute
	redis := kit.StartRedis(b, kit.RedisOptions{})
	env := kit.New(b, kit.WithRedis(redis.URL()))
	bridge := env.Spawn()
	bridge.AwaitReady()
	fillOneMillisecond(env)

	get := func(path string) (body string) {
		status, body, err := bridge.Get("/api/v1" + path)
		if status != http.StatusOK {
			b.Errorf("%s: status %d, %v: %s", path, status, err, body)
		}
		return body
	}
	search := func(cursor string) (page admin.Page) {
		if err := json.Unmarshal([]byte(get("/schedules?id_prefix=none&cursor="+cursor)), &page); err != nil {
			b.Error(err)
		}
		return page
	}
	began, cursors := time.Now(), []string{""}
	for page := search(""); page.Cursor != ""; page = search(page.Cursor) {
		cursors = append(cursors, page.Cursor)
	}
	fmt.Printf("a search of all ids: %d calls, %v\n", len(cursors), time.Since(began).Round(time.Millisecond))

	middle := "&cursor=" + cursors[len(cursors)/2]
	paths := []string{
		"/schedules/order-0000500000", "/stats", "/schedules?limit=50", "/schedules?limit=50" + middle, "/schedules?limit=500" + middle,
		"/schedules?id_prefix=none" + middle, "/schedules?target=rare" + middle,
	}
	for _, path := range paths {
		var took []time.Duration
		cpuBefore := redisCPU(redis)
		for range timedCalls {
			began := time.Now()
			get(path)
			took = append(took, time.Since(began))
		}
		fmt.Printf("%-36.36s %s, Redis CPU %v\n", path, percentiles(took), ((redisCPU(redis) - cpuBefore) / timedCalls).Round(10*time.Microsecond))
	}

	alone, beside := latenessWithAndWithout(env, func() {
		for _, path := range paths {
			get(path)
		}
	})
	fmt.Printf("lateness alone:           %s\nlateness beside a reader: %s\n", percentiles(alone), percentiles(beside))
}

// fillOneMillisecond makes the worst case for paging. Each shard gets a few of a rare target, so that
// a search for it can skip none.
func fillOneMillisecond(env *kit.Env) {
	due, value := kit.Millis(time.Now().Add(24*time.Hour)), strings.Repeat("v", 256)
	var batch []*kgo.Record
	for n := range crowdSize {
		request := env.Request(value, "delay-id", fmt.Sprintf("order-%010d", n), "delay-until", due)
		if n%5000 == 0 {
			request.Headers = append(request.Headers, kit.Headers("delay-target", "rare")...)
		}
		if batch = append(batch, kit.OnPartition(int32(n%4), request)); len(batch) == 10_000 {
			env.Produce(batch...)
			batch = nil
		}
	}
	env.AwaitCommitted()
}

// latenessWithAndWithout delivers 1,000 a second. The phases alternate, so that noise hits both alike.
func latenessWithAndWithout(env *kit.Env, read func()) (alone, beside []time.Duration) {
	start := time.Now().Add(5 * time.Second).Truncate(time.Millisecond)
	var requests []*kgo.Record
	for at := time.Duration(0); at < phases*phaseLength; at += trickleBeat {
		for range trickleBatch {
			requests = append(requests, kit.OnPartition(int32(len(requests)%4), env.Request("", "delay-until", kit.Millis(start.Add(at)))))
		}
	}
	env.Produce(requests...)
	deliveries := env.Collect(env.Target)
	isReading := func(at time.Time) bool { return at.Sub(start)/phaseLength%2 == 1 }

	ctx, stop := context.WithCancel(context.Background())
	var reader sync.WaitGroup
	reader.Go(func() {
		for backoff.Sleep(ctx, time.Millisecond) {
			if isReading(time.Now()) {
				read()
			}
		}
	})
	defer reader.Wait()
	defer stop()
	for _, delivery := range deliveries.Await(len(requests)) {
		if late := delivery.Seen.Sub(delivery.Due()); isReading(delivery.Due()) {
			beside = append(beside, late)
		} else {
			alone = append(alone, late)
		}
	}
	return alone, beside
}

func redisCPU(redis *kit.Redis) time.Duration {
	user, _ := strconv.ParseFloat(redis.Info("used_cpu_user"), 64)
	system, _ := strconv.ParseFloat(redis.Info("used_cpu_sys"), 64)
	return time.Duration((user + system) * float64(time.Second))
}

func percentiles(times []time.Duration) string {
	slices.Sort(times)
	at := func(percent int) time.Duration { return times[len(times)*percent/100].Round(100 * time.Microsecond) }
	return fmt.Sprintf("median %v, p99 %v", at(50), at(99))
}
