package service

import (
	"context"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/backoff"
)

const transactionCheckInterval = 2 * time.Second

// watchTransactions reports producers' transactions that hide requests. Nothing else shows them:
// intake has read all that is readable, so it has no lag and delivery does not wait.
func (svc *service) watchTransactions(ctx context.Context) error {
	var known []admin.OpenTransaction
	for backoff.Sleep(ctx, transactionCheckInterval) {
		open, _ := svc.admin.OpenTransactions(ctx, known...) // intake reports outages
		for _, t := range known {
			if !slices.ContainsFunc(open, t.Same) {
				svc.metrics.OpenTransaction.DeleteLabelValues(t.Topic, strconv.Itoa(t.Partition))
				svc.log.Info("a transaction that hid requests has ended", transactionFields(t)...)
			}
		}
		for _, t := range open {
			svc.metrics.OpenTransaction.WithLabelValues(t.Topic, strconv.Itoa(t.Partition)).Set(t.Age().Seconds())
			if !slices.ContainsFunc(known, t.Same) {
				svc.log.Warn("a producer's open transaction hides later requests and cancels; delivery goes on without them", transactionFields(t)...)
			}
		}
		known = open
	}
	return nil
}

func transactionFields(t admin.OpenTransaction) []zap.Field {
	return []zap.Field{
		zap.String("partition", t.Topic+"/"+strconv.Itoa(t.Partition)), zap.Int64("first_offset", t.Offset),
		zap.Int64("hidden_offsets", t.Hidden), zap.Duration("open_for", t.Age()),
	}
}
