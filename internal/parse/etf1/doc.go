// Package etf1 reads requests in the dialect of etf1/kafka-message-scheduler,
// so that its producers can stay as they are.
//
// Names match exactly, and of a repeated header the first counts. delay-* headers mean nothing on
// these topics. On one partition the offset orders the requests for an id, since that scheduler's
// Go client copies an old timestamp onto new requests. Across partitions the timestamp does.
//
// A delivery keeps all the request's headers, and gains scheduler-timestamp (the request's time in
// seconds), scheduler-key (the id) and scheduler-topic (the request topic).
package etf1
