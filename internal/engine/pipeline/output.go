package pipeline

import (
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/polyp-run/polyp/core"
	"github.com/polyp-run/polyp/internal/engine/bucket"
)

// OutputType declares the actor by which results leave.
var OutputType = core.ActorType{
	Name:     "output",
	Summary:  "Where results leave: standard output or files locally, and on AWS a queue, a topic, a bucket, a table, a stream or a bus.",
	Doc:      "It names one destination at most. [Outputs](outputs.md) has an example of each.",
	Actor:    &Output{},
	Messages: endMessages,
}

// Output holds the parameters of an output.
type Output struct {
	Ordered    bool    `param:"ordered" label:"Ordered" default:"false" doc:"Keep each key's results in order: by a FIFO queue or topic, whose message groups follow the key, or in a stream."`
	Queue      *string `param:"queue" label:"Existing queue" doc:"The ARN of an SQS queue to send to, in place of a new one."`
	Topic      *string `param:"topic" label:"Topic" doc:"The ARN of an SNS topic to publish to, in place of a queue."`
	Table      *string `param:"table" label:"Table" doc:"The name or ARN of a DynamoDB table. Each result is put as an item, so it must have the table's keys."`
	Stream     *string `param:"stream" label:"Stream" doc:"The ARN of a Kinesis stream. A result's key is its partition key."`
	Bus        *string `param:"bus" label:"Event bus" doc:"The name or ARN of an EventBridge bus. A result is an event's detail."`
	Source     *string `param:"source" label:"Event source" doc:"The source of the bus's events. The default is polyp."`
	DetailType *string `param:"detailType" label:"Detail type" doc:"The detail-type of the bus's events. The default is the output's name."`

	Bucket    *string        `param:"bucket" label:"Bucket" doc:"The name or ARN of an S3 bucket in which to write files."`
	Prefix    *string        `param:"prefix" label:"Prefix" doc:"The start of each file's key, such as alerts/day=%Y-%m-%d/site=${site}/. It takes the result's fields, and %Y, %m, %d, %H and %M of its time in UTC."`
	Format    *string        `param:"format" label:"File format" options:"json=JSON Lines|csv=CSV" doc:"What the files hold. The default is JSON Lines."`
	Columns   []core.Path    `param:"columns" label:"Columns" default:"[]" doc:"The fields that a CSV file has, in order."`
	Gzip      bool           `param:"gzip" label:"Gzip" default:"false" doc:"Compress the files."`
	RollSize  *int           `param:"rollSize" label:"Roll at MiB" doc:"A file is written when its results come to this many MiB of JSON, 128 at most. The default is 32."`
	RollAfter *time.Duration `param:"rollAfter" label:"Roll after" doc:"A file is written this long after its first result came, if it is not full by then. The default is 5m."`
}

// The patterns of what an output may name.
const (
	BucketName = `^(arn:aws[a-z-]*:s3:::)?[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`
	TableName  = `^(arn:aws[a-z-]*:dynamodb:[a-z0-9-]+:\d{12}:table/)?[\w.-]{3,255}$`
	BusName    = `^(arn:aws[a-z-]*:events:[a-z0-9-]+:\d{12}:event-bus/)?[\w./-]{1,256}$`
)

var (
	bucketShape, tableShape = regexp.MustCompile(BucketName), regexp.MustCompile(TableName)
	kinesisShape, busShape  = regexp.MustCompile(KinesisARN), regexp.MustCompile(BusName)
)

const (
	defaultRollSize, maxRollSize = 32, 128
	defaultRollAfter             = 5 * time.Minute
)

// Handle is never called: the runtime takes what reaches an output.
func (*Output) Handle(core.Context, core.Event) error { return nil }

// destination is one of the parameters that name where results go.
type destination struct {
	param string
	value *string
	shape *regexp.Regexp
}

func (out *Output) destinations() (given []destination) {
	for _, d := range []destination{
		{"queue", out.Queue, nil}, {"topic", out.Topic, nil}, {"bucket", out.Bucket, bucketShape},
		{"table", out.Table, tableShape}, {"stream", out.Stream, kinesisShape}, {"bus", out.Bus, busShape},
	} {
		if d.value != nil {
			given = append(given, d)
		}
	}
	return given
}

// Validate refuses a destination that AWS would not send to.
func (out *Output) Validate(core.Setup) error {
	return errors.Join(out.validateDestination(), out.validateBelonging(), out.validateFiles())
}

func (out *Output) validateDestination() error {
	switch given := out.destinations(); {
	case len(given) > 1:
		return core.Invalid(given[1].param, "block_msg_output_twoDestinations", given[0].param, given[1].param)
	case len(given) == 0 || given[0].shape == nil:
		return validateEnd("output", out.Queue, out.Topic, out.Ordered)
	case !matches(given[0].shape, *given[0].value):
		return core.Invalid(given[0].param, "block_msg_output_"+given[0].param+"Name", *given[0].value)
	case out.Ordered && out.Stream == nil:
		return core.Invalid("ordered", "block_msg_output_noOrder", given[0].param)
	}
	return nil
}

// validateBelonging refuses a parameter that the destination would ignore.
func (out *Output) validateBelonging() error {
	var errs []error
	needs := func(owner string, has *string, params []string, given ...bool) {
		for i, param := range params {
			if given[i] && has == nil {
				errs = append(errs, core.Invalid(param, "block_msg_output_needs", param, owner))
			}
		}
	}
	needs("bus", out.Bus, []string{"source", "detailType"}, out.Source != nil, out.DetailType != nil)
	needs("bucket", out.Bucket, []string{"prefix", "format", "columns", "gzip", "rollSize", "rollAfter"},
		out.Prefix != nil, out.Format != nil, len(out.Columns) > 0, out.Gzip, out.RollSize != nil, out.RollAfter != nil)
	return errors.Join(errs...)
}

func (out *Output) validateFiles() error {
	if out.Bucket == nil {
		return nil
	}
	var errs []error
	if _, err := bucket.ParsePrefix(valueOr(out.Prefix, "")); err != nil {
		errs = append(errs, core.Invalid("prefix", "block_msg_output_prefix", err.Error()))
	}
	if csv := valueOr(out.Format, "") == "csv"; csv && len(out.Columns) == 0 {
		errs = append(errs, core.Invalid("format", "block_msg_output_csvNeedsColumns"))
	} else if !csv && len(out.Columns) > 0 {
		errs = append(errs, core.Invalid("columns", "block_msg_output_needs", "columns", "format: csv"))
	}
	if size := valueOr(out.RollSize, defaultRollSize); size < 1 || size > maxRollSize {
		errs = append(errs, core.Invalid("rollSize", "block_msg_output_rollSize", strconv.Itoa(size)))
	}
	if after := valueOr(out.RollAfter, defaultRollAfter); after < time.Second || after > 24*time.Hour {
		errs = append(errs, core.Invalid("rollAfter", "block_msg_output_rollAfter", after.String()))
	}
	return errors.Join(errs...)
}

// Files returns how an output with a bucket lays out its results, and nil for any other actor.
func (a *Actor) Files() *bucket.Layout {
	out, ok := a.declared.(*Output)
	if !ok || out.Bucket == nil {
		return nil
	}
	prefix, _ := bucket.ParsePrefix(valueOr(out.Prefix, "")) // it has been validated
	layout := &bucket.Layout{
		Prefix: prefix, Form: bucket.Form{Gzip: out.Gzip},
		RollBytes: valueOr(out.RollSize, defaultRollSize) << 20, RollAfter: valueOr(out.RollAfter, defaultRollAfter),
	}
	for _, column := range out.Columns {
		layout.Form.Columns = append(layout.Form.Columns, column.String())
	}
	return layout
}

func valueOr[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}

// KeepsNewest reports whether the actor is an output in which a result may replace another.
func (a *Actor) KeepsNewest() bool {
	out, ok := a.declared.(*Output)
	return ok && out.Table != nil
}
