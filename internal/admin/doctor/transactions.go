package doctor

import (
	"context"
	"fmt"
)

func (e *exam) checkTransactions(ctx context.Context) {
	const check = "transactions"
	open, err := e.admin.OpenTransactions(ctx)
	switch {
	case err != nil:
		e.skip(check, "%v", err)
	case len(open) == 0:
		e.pass(check, "none has been open for long on a request partition")
	}
	for _, t := range open {
		e.warn(check, fmt.Sprintf("Have its producer commit or abort. To find it: kafka-transactions.sh --bootstrap-server BROKER describe-producers --topic %s --partition %d",
			t.Topic, t.Partition), "%s, cancels included", t)
	}
}
