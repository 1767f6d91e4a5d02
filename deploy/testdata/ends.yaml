# Every kind of source, sink and parameter, with text that CloudFormation could misread.
name: "ends ${AWS::Region} {{resolve:ssm:name}}: \"é\""
fuse: true
parameters:
  Orders: {description: "Where orders come from: ${AWS::AccountId}\n# or not"}
  stage_name: {default: "010"}
  "no": {default: "3"}
  Batch: {default: "50"}
  Token: {secret: true}
actors:
  - name: orders
    type: input
    params:
      topic: ${Orders}
      raw: true
      batchSize: ${Batch}
      filterScope: body
      filter: {Ref: ["{{resolve:ssm:name}}", "${AWS::Region}"]}
  - {name: refunds, type: input, params: {ordered: true, topic: "arn:aws:sns:eu-west-1:123456789012:refunds.fifo"}}
  - {name: legacy, type: input, params: {queue: "arn:aws:sqs:us-east-1:123456789012:legacy"}}
  - {name: a-b, type: input}
  - {name: aB, type: input}
  - {name: a_name_too_long_for_a_queue_once_the_stack_name_is_added_to_it, type: input, params: {ordered: true}}
  - {name: shift, type: offset}
  - {name: few, type: window, params: {method: count, number: "${no}"}, group: {by: id}}
  - {name: sign, type: signer, params: {token: "Bearer ${Token}"}}
  - {name: alerts, type: output, params: {topic: "arn:aws:sns:us-east-1:123456789012:alerts-${stage_name}"}}
  - {name: archive, type: output, params: {ordered: true, queue: "arn:aws:sqs:us-east-1:123456789012:archive.fifo"}}
  - {name: signed, type: output}
links:
  - {from: orders, to: shift}
  - {from: refunds, to: shift}
  - {from: legacy, to: shift}
  - {from: a-b, to: shift}
  - {from: aB, to: shift}
  - {from: a_name_too_long_for_a_queue_once_the_stack_name_is_added_to_it, to: shift}
  - {from: shift, to: few}
  - {from: few, to: alerts}
  - {from: few, to: sign}
  - {from: sign, to: archive}
  - {from: sign, to: signed}
