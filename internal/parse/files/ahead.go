package files

import (
	"context"
	"iter"
)

// A Batch is some lines, and the error that follows them if they are the last.
type Batch[T any] struct {
	Lines []T
	Err   error
}

// ReadAhead reads until ctx ends, beside the caller's work, so that a blocked read cannot hold up a signal.
func ReadAhead[T any](ctx context.Context, batches iter.Seq2[[]T, error]) <-chan Batch[T] {
	read := make(chan Batch[T])
	go func() {
		defer close(read)
		for lines, err := range batches {
			select {
			case read <- Batch[T]{lines, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return read
}
