// Package e2e holds only tests: one bridge, seen from outside through Kafka, HTTP and its process.
package e2e
