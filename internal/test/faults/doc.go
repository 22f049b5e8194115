// Package faults holds the tests that harm a running bridge, its Redis or its Kafka, and check that
// the promises of docs/guarantees.md still hold.
//
// The build tag faults adds the slow tests, and runs the others at their full size.
package faults
