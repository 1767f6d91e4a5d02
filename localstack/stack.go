package localstack

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/polyp-run/polyp/functions"
	"github.com/polyp-run/polyp/internal/core/lane"
	"github.com/polyp-run/polyp/internal/core/pipeline"
	"github.com/polyp-run/polyp/internal/stack"
)

// Stack is a pipeline together with its resources. Its methods may be used at
// the same time.
type Stack struct {
	// Config is what the stack's handlers are made from.
	functions.Config
	clients Clients
	queues  Queue
	bucket  *lazyS3  // nil if the stack came with its bucket
	topics  []string // the ARNs of stand-ins

	// sender and sent make the ids of events.
	sender string
	sent   atomic.Int64
}

// Attach returns a stack that was deployed by other means.
func Attach(clients Clients, p *pipeline.Pipeline, resources stack.Resources, env stack.Environment) *Stack {
	return &Stack{
		Config: functions.Config{
			Pipeline: p, Resources: resources, Environment: env,
			Clients: functions.Clients{DynamoDB: clients.DynamoDB, SQS: clients.SQS, SNS: clients.SNS, S3: clients.S3},
		},
		clients: clients, queues: clients.SQS, sender: rand.Text()[:13],
	}
}

// UniqueName returns a stack name that no other run will use.
func UniqueName() string { return "polyp-" + strings.ToLower(rand.Text()[:10]) }

// QueueURL returns the URL of one of the stack's queues.
func (s *Stack) QueueURL(address lane.Address) string {
	queue, _ := s.Resources.Queue(address)
	return s.Environment.QueueURL(queue)
}

// Backlog returns how many messages wait in a queue or are being handled. The
// figure is exact on emulators, and may lag by a minute on AWS.
func (s *Stack) Backlog(ctx context.Context, address lane.Address) (int, error) {
	names := []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible,
	}
	attributes, err := s.attributes(ctx, s.QueueURL(address), names...)
	total := 0
	for _, name := range names {
		n, _ := strconv.Atoi(attributes[string(name)])
		total += n
	}
	return total, err
}

func (s *Stack) queueARN(ctx context.Context, url string) (string, error) {
	attributes, err := s.attributes(ctx, url, types.QueueAttributeNameQueueArn)
	return attributes[string(types.QueueAttributeNameQueueArn)], err
}

func (s *Stack) attributes(ctx context.Context, url string, names ...types.QueueAttributeName) (map[string]string, error) {
	out, err := s.clients.SQS.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: names})
	if err != nil {
		return nil, fmt.Errorf("asking about the queue %s: %w", url, err)
	}
	return out.Attributes, nil
}

// lanes lists all of the pipeline's lanes, upstream first.
func (s *Stack) lanes() (ids []lane.ID) {
	for _, host := range s.Pipeline.Hosts() {
		ids = append(ids, lane.IDs(s.Pipeline, host)...)
	}
	return ids
}

func inputOf(entry *pipeline.Actor) lane.Address {
	return lane.Address{Kind: lane.InputQueue, Name: entry.Name}
}

func outputOf(output *pipeline.Actor) lane.Address {
	return lane.Address{Kind: lane.OutputQueue, Name: output.Name}
}
