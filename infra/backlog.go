package infra

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// QueueReader is the part of the SQS client that tells of a queue.
type QueueReader interface {
	GetQueueAttributes(context.Context, *sqs.GetQueueAttributesInput, ...func(*sqs.Options)) (*sqs.GetQueueAttributesOutput, error)
}

// Backlog returns how many messages wait in a queue or are being handled. The
// figure is exact on emulators, and may lag by a minute on AWS.
func Backlog(ctx context.Context, client QueueReader, url string) (total int, err error) {
	names := []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible,
	}
	out, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: names})
	if err != nil {
		return 0, fmt.Errorf("asking about the queue %s: %w", url, err)
	}
	for _, name := range names {
		n, _ := strconv.Atoi(out.Attributes[string(name)])
		total += n
	}
	return total, nil
}

// IsNoQueue reports whether a call failed because its queue does not exist.
func IsNoQueue(err error) bool { return errors.As(err, new(*types.QueueDoesNotExist)) }
