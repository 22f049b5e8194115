//go:build !faults

package faults

const fullSize = false
