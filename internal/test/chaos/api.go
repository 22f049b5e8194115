//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// call asks the instances in turn, so that the faults meet the API too. Callers should wait for a
// frozen one: a change that was given up could take effect when it wakes, after a later one.
func (r *rig) call(ctx context.Context, method, path, body string) ([]byte, error) {
	n := r.nodes[r.calls.Add(1)%instances]
	request, err := http.NewRequestWithContext(ctx, method, n.URL+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: status %d: %s", method, path, response.StatusCode, reply)
	}
	return reply, err
}

func (r *rig) steer(ctx context.Context, topic, policy string) error {
	_, err := r.call(ctx, http.MethodPut, "/targets/"+topic, policy)
	return err
}

// lateness returns, by topic, for how many milliseconds the first message has been due.
func (r *rig) lateness(ctx context.Context) (map[string]int64, error) {
	reply, err := r.call(ctx, http.MethodGet, "/targets", "")
	if err != nil {
		return nil, err
	}
	var listed struct {
		Targets []struct {
			Target   string `json:"target"`
			Lateness int64  `json:"lateness_ms"`
		} `json:"targets"`
	}
	err = json.Unmarshal(reply, &listed)
	lateness := make(map[string]int64)
	for _, target := range listed.Targets {
		lateness[target.Target] = target.Lateness
	}
	return lateness, err
}
