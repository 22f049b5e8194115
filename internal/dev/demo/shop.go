package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/delaybridge/delaybridge/delay"
)

// backlog is what a shop that has been open for a while would have pending.
func backlog() []request {
	requests := []request{
		{"daily-sales-report", "reports", `{"report":"sales"}`, []string{delay.HeaderCron, "0 9 * * MON-FRI", delay.HeaderTimezone, "Europe/Berlin"}},
		{"stock-sync", "inventory", `{"warehouse":"north"}`, []string{delay.HeaderEvery, "15s", delay.HeaderJitter, "2s"}},
		{"thumbnail-31", "inventory", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", []string{delay.HeaderFor, "3h", "content-type", "image/png"}},
	}
	for n := range mistakes {
		requests = append(requests, mistake(n))
	}
	named := len(requests)
	for n := range 420 {
		requests = append(requests, orderTimeout(n, between(5*time.Second, 30*time.Minute)))
	}
	for n := range 640 {
		requests = append(requests, reminder(n))
	}
	for n := range 230 {
		requests = append(requests, request{
			fmt.Sprintf("trial-%d", 300+n), "trial-endings", fmt.Sprintf(`{"account":%d}`, 300+n),
			[]string{delay.HeaderFor, between(6*time.Hour, 14*24*time.Hour)},
		})
	}
	bulk := requests[named:]
	rand.Shuffle(len(bulk), func(i, j int) { bulk[i], bulk[j] = bulk[j], bulk[i] })
	return requests
}

// traffic is the requests of one beat. Their number rises and falls, as a shop's would.
func traffic(n int) (requests []request) {
	busy := 3 + 1.2*math.Sin(float64(n)/70) + 0.6*math.Sin(float64(n)/23)
	for range int(busy + rand.Float64()) {
		customer := rand.IntN(100_000)
		requests = append(requests, request{
			fmt.Sprintf("receipt-%d", customer), "emails", fmt.Sprintf(`{"template":"receipt","customer":%d}`, customer),
			[]string{delay.HeaderFor, between(time.Second, 6*time.Second)},
		})
	}
	switch {
	case n%beatsPerMistake == beatsPerMistake-1:
		return append(requests, mistake(rand.IntN(len(mistakes))))
	case n%40 == 0:
		return append(requests, webhookRetry(n/40%50))
	case n%5 == 0:
		return append(requests, request{id: orderID(rand.IntN(1000)), headers: []string{delay.HeaderAction, "cancel"}})
	case n%5 == 1:
		return append(requests, reminder(rand.IntN(1000)))
	}
	return append(requests, orderTimeout(rand.IntN(1000), "30m"))
}

func orderID(n int) string { return fmt.Sprintf("order-%d", n) }

func orderTimeout(n int, wait string) request {
	return request{
		orderID(n), "order-timeouts", fmt.Sprintf(`{"order":%d,"action":"release-stock"}`, n),
		[]string{delay.HeaderFor, wait, "content-type", "application/json"},
	}
}

func reminder(n int) request {
	return request{
		fmt.Sprintf("cart-%d", n), "cart-reminders", fmt.Sprintf(`{"cart":%d}`, n),
		[]string{delay.HeaderFor, between(20*time.Minute, 24*time.Hour)},
	}
}

func webhookRetry(n int) request {
	return request{
		fmt.Sprintf("webhook-%d", n), "webhook-retries", fmt.Sprintf(`{"event":"order.paid","order":%d}`, n),
		[]string{delay.HeaderEvery, "5s", delay.HeaderBackoff, "2", delay.HeaderMaxInterval, "10m", delay.HeaderTimes, "8"},
	}
}

var mistakes = [][]string{
	{delay.HeaderFor, "30"},
	{"delay-until-time", "2030-01-31T09:00:00Z"},
	{delay.HeaderEvery, "1h", delay.HeaderCron, "@hourly"},
	{delay.HeaderUntil, "2030-01-31 09:00"},
}

func mistake(n int) request {
	invoice := 7000 + rand.IntN(1000)
	return request{fmt.Sprintf("invoice-%d", invoice), "invoices", fmt.Sprintf(`{"invoice":%d}`, invoice), mistakes[n]}
}

// between spreads waits over the orders of magnitude, so that every range of the console's chart gets some.
func between(least, most time.Duration) string {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), math.Sqrt(rand.Float64()))).Round(time.Millisecond).String()
}
