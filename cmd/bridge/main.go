// Command bridge gives Kafka delayed, recurring and cancellable messages.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/delaybridge/delaybridge/internal/cli"
)

// releaseVersion is set by release builds: -ldflags "-X main.releaseVersion=v1.2.3".
var releaseVersion string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal starts a clean shutdown; a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, releaseVersion))
}
