package delay_test

import (
	"testing"

	"github.com/delaybridge/delaybridge/delay"
)

func TestLabelsLoseTheQuotesAroundAllOrEach(t *testing.T) {
	for _, value := range []string{`"user:42,tenant:9"`, ` 'user:42, tenant:9' `, `"user:42", "tenant:9"`, `user:42,"tenant:9"`, `"user:42" ,tenant:9`} {
		if request, err := delay.Parse(written("for=1s|label="+value), requestTime); err != nil || request.Labels != "tenant:9,user:42" {
			t.Errorf("%s gives %s, %v", value, request.Labels, err)
		}
	}
}
