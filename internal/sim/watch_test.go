package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/polyp-run/polyp/internal/aws/stack"
	"github.com/polyp-run/polyp/internal/engine/lane"
	"github.com/polyp-run/polyp/internal/sim/cloud"
	"github.com/polyp-run/polyp/internal/sim/world"
)

const oldCode = "deploy: old code invoked after its replacement"

// watch checks each call as it is made.
type watch struct {
	// bodies holds what was first sent under each id, and callIDs the id of each request.
	bodies, callIDs map[string]string
	// problem is the first thing that was wrong. A panic would be caught by the code under test.
	problem string
	// deployed says that an update has begun, and gaps that packets may be missing.
	deployed, gaps bool
	counts         counts
	trace          io.Writer
}

func (w *watch) notef(format string, values ...any) {
	w.problem = cmp.Or(w.problem, fmt.Sprintf(format, values...))
}

func (w *watch) sent(id, body string) {
	if first, again := w.bodies[id]; !again {
		w.bodies[id] = body
	} else if w.counts["seen: resend"]++; first != body {
		w.notef("resend: %s was sent as\n   %.500s\nand then as\n   %.500s", id, first, body)
	}
}

func (w *watch) called(id, request string) {
	w.sent("call "+id, request)
	actor, _, _ := strings.Cut(id, ".")
	actor = firstName(actor)
	if first, again := w.callIDs[actor+request]; again && first != id {
		w.notef("resend: the call %.500s was made as %s and then as %s", request, first, id)
	}
	w.callIDs[actor+request] = id
}

func (w *watch) observe(c *world.Call) {
	if w.counts["seen: call"]++; c.OldCode {
		w.counts[oldCode]++
	}
	// An update changes a function's role and its code at different times. A call that
	// was denied for good would leave work unfinished.
	// What a user's table refuses is for the model to judge.
	if rejection, ok := errors.AsType[*cloud.Rejection](c.Err); ok && c.External.Service != stack.Table && (!w.deployed || rejection.Code != "AccessDenied") {
		w.notef("limits: %s: %v", c.Op, rejection)
	}
	switch in := c.Input.(type) {
	case *sqs.SendMessageBatchInput:
		for _, e := range in.Entries {
			if id := cmp.Or(e.MessageDeduplicationId, e.MessageAttributes[lane.AttrID].StringValue); id != nil {
				w.sent(*id, aws.ToString(e.MessageGroupId)+" "+*e.MessageBody)
			}
		}
	case *sns.PublishBatchInput:
		for _, e := range in.PublishBatchRequestEntries {
			w.sent(*e.MessageAttributes[lane.AttrID].StringValue, aws.ToString(e.MessageGroupId)+" "+*e.Message)
		}
	case *s3.PutObjectInput:
		if c.External.Service == "" {
			w.counts["seen: blob"]++
		}
		body, _ := io.ReadAll(io.NewSectionReader(in.Body.(io.ReaderAt), 0, 1<<30)) // it is in memory
		w.sent(*in.Key, string(body))
	}
	if out, ok := c.Output.(*sqs.SendMessageBatchOutput); ok {
		for _, failed := range out.Failed {
			if failed.SenderFault {
				w.notef("limits: %s: %s", c.Op, *failed.Message)
			}
		}
	}
	if w.trace != nil && c.Function != "" {
		fmt.Fprintf(w.trace, "%-16s #%-4d %-12s %-24s %-14s %s%s\n", c.At, c.Invocation, c.Function, c.Op, c.Lane, subject(c), outcome(c))
	}
}

func (w *watch) report(r lane.Report) {
	w.counts["seen: lost race"] += r.Conflicts
	w.counts["seen: repeat recognised"] += r.Repeats
	if w.counts["seen: gap parked"] += len(r.Gaps); r.Stuck && (len(r.Gaps) == 0 || !w.gaps && w.counts["fault: "+overtaken] == 0) {
		w.notef("progress: lane %s is stuck: %v %v %s", r.Lane, r.Err, r.Gaps, r.Stopped)
	}
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%47s%+v\n", "", r)
	}
}

// subject says what a call was about.
func subject(c *world.Call) (text string) {
	if c.Shard != "" {
		for _, r := range c.Records {
			text += fmt.Sprintf("%s@%s ", r.Key, r.Arrived.Sub(world.Epoch))
		}
		return fmt.Sprintf("%s: %stook %s", c.Shard, text, c.Took)
	}
	text = c.Key
	switch in := c.Input.(type) {
	case *events.SQSEvent:
		for _, m := range in.Records {
			text += fmt.Sprintf("%s(%s, receive %s) ", cmp.Or(m.Attributes["MessageDeduplicationId"], m.MessageId[24:]), m.Attributes["MessageGroupId"], m.Attributes["ApproximateReceiveCount"])
		}
		return text + fmt.Sprint("took ", c.Took)
	case *sqs.SendMessageBatchInput:
		for _, e := range in.Entries {
			text += cmp.Or(aws.ToString(e.MessageDeduplicationId), fmt.Sprintf("+%ds", e.DelaySeconds)) + " "
		}
		return text + "to " + cmp.Or(c.Queue.Name, "timer")
	case *dynamodb.PutItemInput:
		if c.External.Service != "" {
			return world.Text(in.Item[lane.AttrID]) + " in order " + world.Text(in.Item["polyp-order"])
		}
		return "token " + world.Text(in.Item["token"])
	case *dynamodb.BatchWriteItemInput:
		for _, write := range in.RequestItems[table] {
			if write.PutRequest != nil {
				text += "+" + world.Text(write.PutRequest.Item["item"]) + " "
			} else {
				text += "-" + world.Text(write.DeleteRequest.Key["item"]) + " "
			}
		}
	}
	return text
}

func outcome(c *world.Call) (text string) {
	f := c.Fault
	if f.Refuse != nil {
		text, f.Refuse = " FAULT half-failed", nil
	}
	if !reflect.ValueOf(f).IsZero() {
		text += fmt.Sprintf(" FAULT %+v", f)
	}
	if c.Err != nil {
		text += " ERROR " + c.Err.Error()
	}
	return text
}
