package admin_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// exportDuring runs meanwhile once the first line is out.
func (d *desk) exportDuring(meanwhile func()) (string, error) {
	var file strings.Builder
	var once sync.Once
	_, err := d.Export(d.ctx, &file, admin.Export{
		Waiting:  func(int64) {},
		Progress: func(admin.Tally, int64) { once.Do(meanwhile) },
		Damaged:  func(id string, cause error) { d.t.Errorf("%q: %v", id, cause) },
	})
	return file.String(), err
}

func TestAnExportHasEveryIDThatStaysPending(t *testing.T) {
	d := newDesk(t)
	const count = 5000 // more than a page
	var records []*kgo.Record
	for i := range count {
		records = append(records, d.Request("v", "delay-id", strconv.Itoa(i), "delay-for", "2h"))
	}
	d.Produce(append(records, d.Request("v", "delay-id", "last", "delay-for", "3h"))...)

	file, err := d.exportDuring(func() {
		d.Produce(d.Request("brought forward", "delay-id", "last", "delay-for", "1h"))
		d.AwaitCommitted()
	})
	if err != nil || !strings.Contains(file, "brought forward") || !strings.HasSuffix(file, fmt.Sprintf(`"count":%d}`+"\n", count+1)) {
		t.Errorf("got %v, and a file that ends in %s", err, file[max(0, len(file)-400):])
	}
}

func TestAnExportFailsIfRedisLosesDataMeanwhile(t *testing.T) {
	redis := kit.StartRedis(t, kit.RedisOptions{})
	d := newDesk(t, kit.WithRedis(redis.URL()))
	d.Produce(d.Request("v", "delay-for", "1h"))
	if file, err := d.exportDuring(func() { redis.Do("flushall") }); err == nil || strings.Contains(file, `"kind":"end"`) {
		t.Errorf("got %v and %s", err, file)
	}
}

func TestAnExportFailsIfAKeyIsLostWhileNoInstanceRuns(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"entries", "due:*"} {
		d := openDesk(t, kit.New(t))
		d.Produce(d.Request("v", "delay-for", "1h"))
		d.AwaitCommitted()
		d.bridge.Stop()
		d.Redis().Del(d.ctx, d.Redis().Keys(d.ctx, d.Name+":*:"+key).Val()...)
		if file, err := d.exportDuring(func() {}); err == nil || strings.Contains(file, `"kind":"end"`) {
			t.Errorf("without %s: got %v and %s", key, err, file)
		}
	}
}
