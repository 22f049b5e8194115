// Package delay is the header contract of delaybridge. It does no I/O.
//
// [Parse] and [Loop] are the rules that the bridge itself applies, so a
// producer can check a request and list its due times before sending it.
package delay
