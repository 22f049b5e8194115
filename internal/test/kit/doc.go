// Package kit runs the bridge against real servers, as a user would.
//
// New gives a test its own topics, consumer group and Redis namespace on the servers of `make up`,
// so tests run in parallel:
//
//	env := kit.New(t)
//	env.Spawn().AwaitReady() // the real binary; inprocess.Start(env) runs it in this process
//	env.Produce(env.Request("hello", "delay-for", "1s"))
//	got := env.Collect(env.Target).Await(1)
//
// A test that harms a server starts its own (StartKafka, StartRedis, StartSentinel,
// StartRedisCluster) or puts a Proxy before the shared one, and passes it to New as an Option.
//
// Everything listens on loopback and ends with the test. A helper that fails calls t.Fatal, so call
// helpers from the test's goroutine. Records are produced and read with franz-go, so that a mistake
// in the bridge's use of kafka-go cannot hide itself.
package kit
