package delay_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
)

func printHeaders(record kafka.Message) {
	for _, header := range record.Headers {
		fmt.Printf("%s: %s\n", header.Key, header.Value)
	}
}

// kafka-go's defaults neither wait for an acknowledgement nor partition by
// key, and they hold a lone record for a second.
func Example() {
	writer := &kafka.Writer{
		Addr:         kafka.TCP("localhost:9092"),
		Topic:        "delay-requests",
		RequiredAcks: kafka.RequireAll,
		Balancer:     kafka.Murmur2Balancer{},
		BatchTimeout: 5 * time.Millisecond,
	}
	record, err := delay.Message{Target: "reminders", Value: []byte("hello")}.After(time.Minute)
	if err == nil {
		err = writer.WriteMessages(context.Background(), record)
	}
	if err != nil {
		log.Print(err)
	}
	if err := writer.Close(); err != nil {
		log.Print(err)
	}
}

func ExampleMessage_After() {
	timeout := delay.Message{Target: "order-timeouts", ID: "order-42", Key: []byte("42"), Value: []byte("unpaid")}
	record, err := timeout.After(30 * time.Minute)
	if err != nil {
		log.Fatal(err)
	}
	printHeaders(record)
	// Output:
	// delay-target: order-timeouts
	// delay-id: order-42
	// delay-for: 30m0s
}

func ExampleMessage_At() {
	var unset time.Time
	_, err := delay.Message{Target: "reminders"}.At(unset)
	fmt.Println(err)
	// Output:
	// bad-value: delay-until "0001-01-01T00:00:00Z" is before 2001, so it looks like an unset time or another unit; write one such as 2030-01-31T09:00:00Z
}

func ExampleMessage_Repeat() {
	reminder := delay.Message{Target: "reminders", ID: "standup"}
	record, err := reminder.Repeat(delay.Repeat{Cron: "0 9 * * MON-FRI", Timezone: "Europe/Paris"})
	if err != nil {
		log.Fatal(err)
	}
	printHeaders(record)
	// Output:
	// delay-target: reminders
	// delay-id: standup
	// delay-cron: 0 9 * * MON-FRI
	// delay-timezone: Europe/Paris
	// delay-missed: once
}

func ExampleMessage_Cancel() {
	record, err := delay.Message{ID: "order-42", Key: []byte("42")}.Cancel()
	if err != nil {
		log.Fatal(err)
	}
	printHeaders(record)
	// Output:
	// delay-action: cancel
	// delay-id: order-42
}

func ExampleReadDelivery() {
	headers := []kafka.Header{
		{Key: "delayed-id", Value: []byte("order-42")},
		{Key: "delayed-due", Value: []byte("1893456000000")},
		{Key: "delayed-run", Value: []byte("1")},
		{Key: "delayed-source", Value: []byte("delay-requests/3/1042")},
	}
	if delivery, ok := delay.ReadDelivery(headers); ok {
		fmt.Println(delivery.ID, delivery.Due, delivery.Token())
	}
	// Output:
	// order-42 2030-01-01 00:00:00 +0000 UTC delay-requests/3/1042@1893456000000
}

func ExampleLoop_Next() {
	record, err := delay.Message{Target: "polls"}.Repeat(delay.Repeat{Every: time.Second, Backoff: 2, Times: 3})
	if err != nil {
		log.Fatal(err)
	}
	sent := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	request, err := delay.Parse(record.Headers, sent)
	if err != nil {
		log.Fatal(err)
	}
	occurrence := delay.Occurrence{Due: request.Due, Run: 1}
	for more := true; more; occurrence, more = request.Loop.Next(occurrence) {
		fmt.Println(occurrence.Run, occurrence.Due.Sub(sent))
	}
	// Output:
	// 1 1s
	// 2 3s
	// 3 7s
}
