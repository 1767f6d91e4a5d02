package pipeline

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/polyp-run/polyp/core"
)

// InputType declares the actor by which events enter.
var InputType = core.ActorType{
	Name:     "input",
	Summary:  "Where events enter: a file or standard input locally, and on AWS a queue, a topic, a stream or a bucket's objects.",
	Doc:      "[Files](files.md) explains what it reads in a local run. [Inputs](inputs.md) and [Streams](streams.md) have examples for AWS.",
	Actor:    &Input{},
	Messages: endMessages,
	Source:   true,
}

// What Lambda allows of an SQS event source mapping, and Polyp's defaults. A
// large batch shares one write among many events, which is most of the saving.
const (
	DefaultBatchSize   = 10_000
	DefaultBatchWindow = time.Second

	maxBatchSize   = 10_000
	maxBatchWindow = 300 * time.Second
	// smallBatch is the most for a FIFO queue, or for a mapping with no window.
	smallBatch = 10
)

// Input holds the parameters of an input.
type Input struct {
	Ordered      bool           `param:"ordered" label:"Ordered" default:"false" doc:"Use a FIFO queue, which keeps the order of each message group."`
	BatchSize    *int           `param:"batchSize" label:"Batch size" doc:"The most messages or records that one invocation takes. The default and the limit are 10,000, or 10 for a queue that is ordered or has no batch window."`
	BatchWindow  *time.Duration `param:"batchWindow" label:"Batch window" doc:"How long a standard queue or a shard may gather events for one invocation: whole seconds, 300 at most. The default is 1s, or 0s for objects. On a quiet queue Lambda may wait up to 20s, unless this is 0s."`
	Queue        *string        `param:"queue" label:"Existing queue" doc:"The ARN of an SQS queue to read, in place of a new one."`
	Topic        *string        `param:"topic" label:"Topic" doc:"The ARN of an SNS topic to which the input's queue subscribes."`
	Raw          bool           `param:"raw" label:"Raw delivery" default:"false" doc:"Subscribe with raw message delivery. SNS's message id is then lost, so a repeated SNS delivery counts twice."`
	Filter       *core.Value    `param:"filter" label:"Filter policy" doc:"The subscription's SNS filter policy."`
	FilterScope  string         `param:"filterScope" label:"Filter scope" default:"attributes" options:"attributes=Message attributes|body=Message body" doc:"What the filter policy reads."`
	Rules        []string       `param:"rules" label:"EventBridge rules" default:"[]" doc:"The ARNs of EventBridge rules that may send to the input's queue."`
	Buckets      []string       `param:"buckets" label:"S3 buckets" default:"[]" doc:"The ARNs of S3 buckets, in the stack's account, that may send their notifications to the input's queue, and whose objects it may read."`
	Envelope     string         `param:"envelope" label:"Envelopes" default:"auto" options:"auto=Unwrap SNS, EventBridge and S3|none=Keep messages as they are" doc:"Whether to take events out of AWS's envelopes. The envelope that the input's own topic adds is always removed."`
	KeepEnvelope *string        `param:"keepEnvelope" label:"Keep the envelope as" doc:"The name of a field in which each event gets what its envelope says, such as detail-type, message attributes or the partition key."`

	Stream  *string           `param:"stream" label:"Stream" doc:"The ARN of a Kinesis stream, or of a DynamoDB table's stream, to read."`
	From    *string           `param:"from" label:"Start from" doc:"Where a new stack begins in the stream: oldest, newest, or for Kinesis a time such as 2026-03-01T00:00:00Z. The default is oldest."`
	Objects bool              `param:"objects" label:"Read objects" default:"false" doc:"An S3 notification gives the events in its object, in place of its own record. It needs buckets."`
	Format  *string           `param:"format" label:"File format" options:"json=JSON|csv=CSV|tsv=TSV|json.gz=JSON, gzip|csv.gz=CSV, gzip|tsv.gz=TSV, gzip|json.zst=JSON, zstd|csv.zst=CSV, zstd|tsv.zst=TSV, zstd" doc:"The format of the input's objects and files. Without it, the ending of each one's name decides."`
	Columns map[string]string `param:"columns" label:"Column types" default:"{}" options:"text=Text|number=Number|boolean=Boolean|json=JSON" doc:"The types of columns in CSV and TSV. In any other column, a cell spelt as a JSON number or boolean is one."`

	core.SourceTime
}

// Input returns an input's parameters, which nobody may change, and nil for any other actor.
func (a *Actor) Input() *Input {
	input, _ := a.declared.(*Input)
	return input
}

// KeepsOrder reports whether the input's queue or stream does.
func (in *Input) KeepsOrder() bool { return in.Ordered || in.Stream != nil }

// Handle passes the event on.
func (*Input) Handle(c core.Context, event core.Event) error {
	c.Emit(event)
	return nil
}

// Batch returns the batch size and window of the input's event source mapping.
func (in *Input) Batch() (size int, window time.Duration) {
	size, window = DefaultBatchSize, DefaultBatchWindow
	if in.BatchWindow != nil {
		window = *in.BatchWindow
	} else if in.Objects {
		window = 0
	}
	if in.Stream == nil && (in.Ordered || window == 0) {
		size, window = smallBatch, 0
	}
	if in.BatchSize != nil {
		size = *in.BatchSize
	}
	return size, window
}

// Validate refuses what AWS would refuse at deployment.
func (in *Input) Validate(core.Setup) error {
	return errors.Join(in.validateBatch(), in.validateSource(), in.validateSubscription(), in.validateSenders(),
		in.validateStream(), in.validateObjects(), in.validateEnvelope())
}

func (in *Input) validateBatch() error {
	var errs []error
	if w := in.BatchWindow; w != nil {
		switch {
		case in.Ordered && in.Stream == nil && *w != 0:
			errs = append(errs, core.Invalid("batchWindow", "block_msg_input_orderedWindow"))
		case *w < 0 || *w > maxBatchWindow || *w%time.Second != 0:
			errs = append(errs, core.Invalid("batchWindow", "block_msg_input_batchWindow", w.String()))
		}
	}
	switch size, window := in.Batch(); {
	case size < 1 || size > maxBatchSize:
		errs = append(errs, core.Invalid("batchSize", "block_msg_input_batchSize", strconv.Itoa(size)))
	case in.Stream != nil:
	case size > smallBatch && in.Ordered:
		errs = append(errs, core.Invalid("batchSize", "block_msg_input_orderedBatch", strconv.Itoa(size)))
	case size > smallBatch && window == 0:
		errs = append(errs, core.Invalid("batchSize", "block_msg_input_batchNeedsWindow", strconv.Itoa(size)))
	}
	return errors.Join(errs...)
}

func (in *Input) validateSource() error {
	// A FIFO topic may feed a standard queue, which gives up the order.
	if in.Queue == nil && in.Topic != nil && !in.Ordered {
		return validateARN("input", "topic", *in.Topic, strings.HasSuffix(*in.Topic, ".fifo"))
	}
	return validateEnd("input", in.Queue, in.Topic, in.Ordered)
}

func (in *Input) validateSubscription() error {
	var errs []error
	if in.Topic == nil && in.Raw {
		errs = append(errs, core.Invalid("raw", "block_msg_input_needsTopic", "raw"))
	}
	if in.Topic == nil && in.Filter != nil {
		errs = append(errs, core.Invalid("filter", "block_msg_input_needsTopic", "filter"))
	} else if in.Filter != nil {
		errs = append(errs, validateFilterPolicy(*in.Filter, in.FilterScope == "body"))
	}
	return errors.Join(errs...)
}

func (in *Input) validateEnvelope() error {
	if in.KeepEnvelope != nil && *in.KeepEnvelope == "" {
		return core.Invalid("keepEnvelope", "block_msg_input_keepEnvelope")
	}
	return nil
}
