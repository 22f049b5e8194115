// Package delay is the header contract of delaybridge. It does no I/O.
//
// A producer describes a [Message] and calls its After, At, Repeat or Cancel
// method for a record to write to the request topic. A consumer calls
// [ReadDelivery] on what arrives.
//
// [Parse] and [Loop] are the rules that the bridge itself applies, so a
// program can check a request and list its due times before sending it.
package delay
