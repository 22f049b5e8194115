package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/settings"
)

const healthcheckTimeout = 3 * time.Second

func newHealthcheckCommand() *cobra.Command {
	var live bool
	cmd := &cobra.Command{
		Use:   "healthcheck",
		Short: "Exit with status 0 if the bridge at BRIDGE_HTTP_ADDR is ready",
		Long: `Exit with status 0 if the bridge at BRIDGE_HTTP_ADDR is ready, and 1 if it is not.

It is the health check of the container image, which has no shell and no curl.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := settings.Load()
			if err != nil {
				// Docker reserves status 2 of a health check.
				return withExitCode(exitFailure, err)
			}
			path := "/readyz"
			if live {
				path = "/healthz"
			}
			return probe(cmd.Context(), localURL(s.HTTPAddr)+path)
		},
	}
	cmd.Flags().BoolVar(&live, "live", false, "ask only whether the process is alive")
	return cmd
}

// localURL is where a program on this machine reaches a server that listens on addr.
func localURL(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func probe(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, healthcheckTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// A bare transport, so that HTTP_PROXY does not take the question elsewhere.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("ask %s: %w", url, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
		return fmt.Errorf("%s answered %d: %q", url, response.StatusCode, strings.TrimSpace(string(reason)))
	}
	return nil
}
