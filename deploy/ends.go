package deploy

import (
	"time"

	"github.com/polyp-run/polyp/internal/core/lane"
	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/stack"
)

// inputQueue describes an entry's queue, and the batches taken from it.
func inputQueue(entry *pipeline.Actor) (stack.Queue, stack.Mapping) {
	queue := stack.Queue{Address: lane.Address{Kind: lane.InputQueue, Name: entry.Name}, FIFO: entry.Ordered()}
	input, ok := entry.New().(*pipeline.Input)
	if !ok {
		// Other sources have a plain queue too, for polyp send.
		return queue, stack.Mapping{BatchSize: plainBatchSize}
	}
	return queue, inputBatch(input)
}

// inputBatch fills in whichever batch setting is missing so that Lambda accepts
// the pair: more than ten events need a window, in whole seconds.
func inputBatch(input *pipeline.Input) stack.Mapping {
	if input.Ordered {
		return stack.Mapping{BatchSize: min(valueOr(input.BatchSize, plainBatchSize), plainBatchSize)}
	}
	size := valueOr(input.BatchSize, defaultBatchSize)
	window := defaultBatchWindow
	if size <= plainBatchSize {
		window = 0
	}
	window = (valueOr(input.BatchWindow, window) + time.Second - 1).Truncate(time.Second)
	if window == 0 {
		size = min(size, plainBatchSize)
	}
	return stack.Mapping{BatchSize: size, BatchWindow: window}
}

func outputQueue(a *pipeline.Actor) stack.Queue {
	return stack.Queue{Address: addressOf(a), FIFO: a.Ordered(), Visibility: outputVisibility}
}

// secretsOf names the secret parameters that these actors may use.
func secretsOf(p *pipeline.Pipeline, _ []*pipeline.Actor) (names []string) {
	for _, parameter := range p.Parameters {
		if parameter.Secret {
			names = append(names, parameter.Name)
		}
	}
	return names
}

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}
