package loadgen

import (
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// Values are cut from a pool that is far larger than a batch, so that no codec finds a repeat.
const poolBytes = kafkaio.MaxRecordBytes + 1<<20

var randomPool = sync.OnceValue(func() []byte {
	pool := make([]byte, poolBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pool) // it never fails
	return pool
})

// textPool is JSON of the kind that applications send: fixed names around changing values.
var textPool = sync.OnceValue(func() []byte {
	random := rand.New(rand.NewPCG(1, 2))
	states := []string{"created", "paid", "packed", "shipped", "returned"}
	pool := make([]byte, 0, poolBytes+256)
	for len(pool) < poolBytes {
		pool = fmt.Appendf(pool, `{"order_id":%d,"sku":"SKU-%05d","state":%q,"quantity":%d,"unit_price":"%d.%02d","currency":"EUR"},`,
			random.IntN(1e9), random.IntN(1e5), states[random.IntN(len(states))], 1+random.IntN(9), random.IntN(500), random.IntN(100))
	}
	return pool
})
