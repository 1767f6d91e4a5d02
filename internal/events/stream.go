package events

import (
	"context"
	"io"
	"sync"
)

// Batch is what could be read without waiting, or the error that ended the reading.
type Batch struct {
	Items []Item
	Err   error
	// Ended, if set, is a timed input of a [Merge] that has nothing after these items.
	Ended *Input

	chunks [2]*chunk
}

// Release lets later input overwrite the bodies of Items, of which the caller must have kept no part.
// It is optional, and must not be repeated.
func (b Batch) Release() {
	for _, c := range b.chunks {
		c.release()
	}
}

var spare sync.Pool

// Recycle lets a later batch use the memory of Items, though never of their
// bodies. It is optional.
func (b Batch) Recycle() {
	if len(b.Items) > 0 {
		clear(b.Items)
		spare.Put(&b.Items)
	}
}

func spareItems() []Item {
	if items, ok := spare.Get().(*[]Item); ok {
		return (*items)[:0]
	}
	return nil
}

// Stream reads and checks inputs in the background, taking one item from each in
// turn. The channel is closed when all have ended, after an error, or once ctx
// has ended and no read is blocked.
func Stream(ctx context.Context, inputs ...io.Reader) <-chan Batch {
	files := make([]*Input, len(inputs))
	for i, input := range inputs {
		files[i] = &Input{Reader: input}
	}
	return InTurns(ctx, files)
}

// InTurns is [Stream] for inputs of any format.
func InTurns(ctx context.Context, inputs []*Input) <-chan Batch {
	streams := make([]<-chan Batch, len(inputs))
	for i, input := range inputs {
		streams[i] = input.stream(ctx, i)
	}
	return inTurns(ctx, streams)
}

func inTurns(ctx context.Context, streams []<-chan Batch) <-chan Batch {
	if len(streams) == 1 {
		return streams[0]
	}
	turns := make([]*turn, len(streams))
	for i, batches := range streams {
		turns[i] = &turn{batches: batches}
	}
	return produce(ctx, func(send func(Batch) error) error {
		return interleave(turns, func(items []Item) error { return send(Batch{Items: items}) })
	})
}

// produce runs a reading function on a goroutine of its own.
func produce(ctx context.Context, run func(send func(Batch) error) error) <-chan Batch {
	batches := make(chan Batch, 2)
	send := func(batch Batch) error {
		select {
		case batches <- batch:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	go func() {
		defer close(batches)
		if err := run(send); err != nil {
			_ = send(Batch{Err: err}) // if ctx has ended, nobody is listening
		}
	}()
	return batches
}

// turn is one of several inputs, with its items that wait for their turn.
type turn struct {
	batches <-chan Batch
	batch   Batch
	waiting []Item
}

// interleave keeps strictly to turns, even when that means waiting for a slow
// input, because results must not depend on how fast each one is.
func interleave(turns []*turn, deliver func([]Item) error) error {
	var items []Item
	for len(turns) > 0 {
		open := turns[:0]
		for _, t := range turns {
			if len(t.waiting) == 0 {
				if len(items) > 0 {
					if err := deliver(items); err != nil {
						return err
					}
					items = spareItems()
				}
				t.batch.Recycle()
				var ok bool
				if t.batch, ok = <-t.batches; t.batch.Err != nil {
					return t.batch.Err
				} else if !ok {
					continue
				}
				t.waiting = t.batch.Items
			}
			items, t.waiting, open = append(items, t.waiting[0]), t.waiting[1:], append(open, t)
		}
		turns = open
	}
	return nil
}
