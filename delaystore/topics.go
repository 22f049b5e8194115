package delaystore

import (
	"context"
)

// StateTopic is what the namespace remembers of the deployment's state topic.
type StateTopic struct {
	// Name is empty until a topic has been claimed, and Group is the one that it was claimed for.
	Name  string `redis:"state"`
	Group string `redis:"state_group"`
	// Off is why the topic is not in use, if an instance has found a reason, and Fix what to do about it.
	Off string `redis:"state_off"`
	Fix string `redis:"state_fix"`
}

// StateTopic returns the zero value if nothing is remembered.
func (s *Store) StateTopic(ctx context.Context) (StateTopic, error) {
	return recall[StateTopic](ctx, s)
}

// NoteStateTopic writes only a change, so that an idle bridge adds nothing to the append-only file.
func (s *Store) NoteStateTopic(ctx context.Context, t StateTopic) error {
	if noted, err := s.StateTopic(ctx); err != nil || noted == t {
		return err
	}
	return remember(ctx, s, t)
}

// EventsTopic is what the namespace remembers of the deployment's events topic.
type EventsTopic struct {
	// Name is empty until an instance has chosen one, and Group is that of the last events seen in it.
	Name  string `redis:"events"`
	Group string `redis:"events_group"`
	// Off is why no events are written, and Fix what to do about it, unless that is on purpose.
	Off string `redis:"events_off"`
	Fix string `redis:"events_fix"`
	// GapAt is the last time at which an event may have been lost, or 0.
	GapAt int64 `redis:"events_gap"`
}

// EventsTopic returns the zero value if nothing is remembered.
func (s *Store) EventsTopic(ctx context.Context) (EventsTopic, error) {
	return recall[EventsTopic](ctx, s)
}

// NoteEventsTopic writes only a change, and keeps a later gap that another instance has noted.
func (s *Store) NoteEventsTopic(ctx context.Context, t EventsTopic) error {
	noted, err := s.EventsTopic(ctx)
	if t.GapAt = max(t.GapAt, noted.GapAt); err != nil || noted == t {
		return err
	}
	return remember(ctx, s, t)
}

// topicRecord is one topic's fields of the hash that they share.
type topicRecord interface{ StateTopic | EventsTopic }

func recall[T topicRecord](ctx context.Context, s *Store) (T, error) {
	var found, none T
	if err := s.client.HGetAll(ctx, s.topicsKey).Scan(&found); err != nil {
		return none, explain(err)
	}
	return found, nil
}

func remember[T topicRecord](ctx context.Context, s *Store, t T) error {
	if err := s.client.HSet(ctx, s.topicsKey, t).Err(); err != nil {
		return explain(err)
	}
	return nil
}
