# Written by polyp build. Change the pipeline file and build again.
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: "The Polyp pipeline shop"

Parameters:
  "AlarmTopic":
    Type: String
    Description: "The ARN of an SNS topic that the alarms notify, or empty for none"
    Default: ""
  "PermissionsBoundary":
    Type: String
    Description: "The ARN of a policy that bounds every role, or empty for none"
    Default: ""
    AllowedPattern: "^(arn:aws[a-z-]*:iam::(\\d{12}|aws):policy/\\S+)?$"
    ConstraintDescription: "must be the ARN of an IAM policy"
  "KmsKeyArn":
    Type: String
    Description: "The ARN of a KMS key that encrypts all that the stack stores, or empty for the keys of AWS"
    Default: ""
    AllowedPattern: "^(arn:aws[a-z-]*:kms:[a-z0-9-]+:\\d{12}:key/[\\w-]+)?$"
    ConstraintDescription: "must be the ARN of a key, not of an alias"
  "PointInTimeRecovery":
    Type: String
    Description: "Whether DynamoDB keeps 35 days of the table's history"
    Default: "false"
    AllowedPattern: "^(true|false)$"
    ConstraintDescription: "must be true or false"
  "CreateDashboard":
    Type: String
    Description: "Whether the stack has a CloudWatch dashboard"
    Default: "false"
    AllowedPattern: "^(true|false)$"
    ConstraintDescription: "must be true or false"

Conditions:
  HasAlarmTopic: {"Fn::Not": [{"Fn::Equals": [{Ref: AlarmTopic}, ""]}]}
  HasBoundary: {"Fn::Not": [{"Fn::Equals": [{Ref: PermissionsBoundary}, ""]}]}
  HasKmsKey: {"Fn::Not": [{"Fn::Equals": [{Ref: KmsKeyArn}, ""]}]}
  HasRecovery: {"Fn::Not": [{"Fn::Equals": [{Ref: PointInTimeRecovery}, "false"]}]}
  HasDashboard: {"Fn::Not": [{"Fn::Equals": [{Ref: CreateDashboard}, "false"]}]}

Globals:
  Function:
    KmsKeyArn: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
    Environment:
      Variables:
        POLYP_STACK: {Ref: "AWS::StackName"}
        POLYP_BUCKET: {Ref: "BlobBucket"}
        POLYP_TIMER_URL: {Ref: "TimerQueue"}

Resources:
  StateTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: {"Fn::Sub": "${AWS::StackName}_state"}
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: lane, AttributeType: S}
        - {AttributeName: item, AttributeType: S}
      KeySchema:
        - {AttributeName: lane, KeyType: HASH}
        - {AttributeName: item, KeyType: RANGE}
      # DynamoDB always encrypts. This adds a key of the account's, whose use is audited.
      SSESpecification: {"Fn::If": [HasKmsKey, {SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: {Ref: KmsKeyArn}}, {SSEEnabled: true}]}
      PointInTimeRecoverySpecification: {"Fn::If": [HasRecovery, {PointInTimeRecoveryEnabled: true}, {Ref: "AWS::NoValue"}]}

  # Holds bodies that are too large for a message, for longer than any queue holds the message.
  BlobBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - "Fn::If":
              - HasKmsKey
              - {ServerSideEncryptionByDefault: {SSEAlgorithm: "aws:kms", KMSMasterKeyID: {Ref: KmsKeyArn}}, BucketKeyEnabled: true}
              - {ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - {Id: expire, Status: Enabled, ExpirationInDays: 30}

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {"Fn::Sub": "/polyp/${AWS::StackName}"}
      RetentionInDays: 30
      KmsKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}

  UndeliveredFifoQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_undelivered.fifo"}
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576

  UndeliveredQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_undelivered"}
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576

  OrdersInputQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_in_orders"}
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 66
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [UndeliveredQueue, Arn]}
        maxReceiveCount: 1000

  PaymentsInputQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_in_payments"}
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 66
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [UndeliveredQueue, Arn]}
        maxReceiveCount: 1000

  InputLaneQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_lane_input.fifo"}
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 65
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [UndeliveredFifoQueue, Arn]}
        maxReceiveCount: 1000

  JoinLaneQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_lane_join.fifo"}
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 65
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [UndeliveredFifoQueue, Arn]}
        maxReceiveCount: 1000

  WindowLaneQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_lane_window.fifo"}
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 65
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [UndeliveredFifoQueue, Arn]}
        maxReceiveCount: 1000

  TimerQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_timer"}
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 65
      RedrivePolicy:
        deadLetterTargetArn: {"Fn::GetAtt": [UndeliveredQueue, Arn]}
        maxReceiveCount: 1000

  TotalsOutputQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_out_totals"}
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 30

  UnpaidOutputQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: {"Fn::Sub": "${AWS::StackName}_out_unpaid"}
      SqsManagedSseEnabled: {"Fn::If": [HasKmsKey, {Ref: "AWS::NoValue"}, true]}
      KmsMasterKeyId: {"Fn::If": [HasKmsKey, {Ref: KmsKeyArn}, {Ref: "AWS::NoValue"}]}
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576
      VisibilityTimeout: 30

  InputActorFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      Handler: "input"
      CodeUri: artifact/
      Runtime: provided.al2023
      Architectures: [arm64]
      MemorySize: 1024
      Timeout: 60
      RecursiveLoop: Allow
      Role: {"Fn::GetAtt": [InputActorRole, Arn]}
      LoggingConfig: {LogGroup: {Ref: Logs}}
      Events:
        OrdersInput:
          Type: SQS
          Properties:
            Queue: {"Fn::GetAtt": [OrdersInputQueue, Arn]}
            BatchSize: 10000
            MaximumBatchingWindowInSeconds: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 8}
        PaymentsInput:
          Type: SQS
          Properties:
            Queue: {"Fn::GetAtt": [PaymentsInputQueue, Arn]}
            BatchSize: 10000
            MaximumBatchingWindowInSeconds: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 8}
        InputLane:
          Type: SQS
          Properties:
            Queue: {"Fn::GetAtt": [InputLaneQueue, Arn]}
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  InputActorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      Policies:
        - PolicyName: polyp
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource:
                  - {"Fn::GetAtt": [Logs, Arn]}
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ChangeMessageVisibility
                Resource:
                  - {"Fn::GetAtt": [OrdersInputQueue, Arn]}
                  - {"Fn::GetAtt": [PaymentsInputQueue, Arn]}
                  - {"Fn::GetAtt": [InputLaneQueue, Arn]}
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:Query
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                Resource:
                  - {"Fn::GetAtt": [StateTable, Arn]}
              - Effect: Allow
                Action:
                  - s3:GetObject
                  - s3:PutObject
                Resource:
                  - {"Fn::Sub": "${BlobBucket.Arn}/blobs/*"}
              - Effect: Allow
                Action:
                  - s3:ListBucket
                Resource:
                  - {"Fn::GetAtt": [BlobBucket, Arn]}
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_lane_*"}
                  - {"Fn::GetAtt": [TimerQueue, Arn]}
        - "Fn::If":
            - HasKmsKey
            - PolicyName: stack-key
              PolicyDocument:
                Version: "2012-10-17"
                Statement: [{Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: {Ref: KmsKeyArn}}]
            - {Ref: "AWS::NoValue"}

  JoinActorFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      Handler: "join"
      CodeUri: artifact/
      Runtime: provided.al2023
      Architectures: [arm64]
      MemorySize: 1024
      Timeout: 60
      RecursiveLoop: Allow
      Role: {"Fn::GetAtt": [JoinActorRole, Arn]}
      LoggingConfig: {LogGroup: {Ref: Logs}}
      Events:
        JoinLane:
          Type: SQS
          Properties:
            Queue: {"Fn::GetAtt": [JoinLaneQueue, Arn]}
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  JoinActorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      Policies:
        - PolicyName: polyp
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource:
                  - {"Fn::GetAtt": [Logs, Arn]}
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ChangeMessageVisibility
                Resource:
                  - {"Fn::GetAtt": [JoinLaneQueue, Arn]}
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:Query
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                Resource:
                  - {"Fn::GetAtt": [StateTable, Arn]}
              - Effect: Allow
                Action:
                  - s3:GetObject
                  - s3:PutObject
                Resource:
                  - {"Fn::Sub": "${BlobBucket.Arn}/blobs/*"}
              - Effect: Allow
                Action:
                  - s3:ListBucket
                Resource:
                  - {"Fn::GetAtt": [BlobBucket, Arn]}
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_lane_*"}
                  - {"Fn::GetAtt": [TimerQueue, Arn]}
                  - {"Fn::GetAtt": [UnpaidOutputQueue, Arn]}
        - "Fn::If":
            - HasKmsKey
            - PolicyName: stack-key
              PolicyDocument:
                Version: "2012-10-17"
                Statement: [{Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: {Ref: KmsKeyArn}}]
            - {Ref: "AWS::NoValue"}

  WindowActorFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      Handler: "window"
      CodeUri: artifact/
      Runtime: provided.al2023
      Architectures: [arm64]
      MemorySize: 1024
      Timeout: 60
      RecursiveLoop: Allow
      Role: {"Fn::GetAtt": [WindowActorRole, Arn]}
      LoggingConfig: {LogGroup: {Ref: Logs}}
      Events:
        WindowLane:
          Type: SQS
          Properties:
            Queue: {"Fn::GetAtt": [WindowLaneQueue, Arn]}
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  WindowActorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      Policies:
        - PolicyName: polyp
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource:
                  - {"Fn::GetAtt": [Logs, Arn]}
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ChangeMessageVisibility
                Resource:
                  - {"Fn::GetAtt": [WindowLaneQueue, Arn]}
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:Query
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                Resource:
                  - {"Fn::GetAtt": [StateTable, Arn]}
              - Effect: Allow
                Action:
                  - s3:GetObject
                  - s3:PutObject
                Resource:
                  - {"Fn::Sub": "${BlobBucket.Arn}/blobs/*"}
              - Effect: Allow
                Action:
                  - s3:ListBucket
                Resource:
                  - {"Fn::GetAtt": [BlobBucket, Arn]}
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_lane_*"}
                  - {"Fn::GetAtt": [TimerQueue, Arn]}
                  - {"Fn::GetAtt": [TotalsOutputQueue, Arn]}
        - "Fn::If":
            - HasKmsKey
            - PolicyName: stack-key
              PolicyDocument:
                Version: "2012-10-17"
                Statement: [{Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: {Ref: KmsKeyArn}}]
            - {Ref: "AWS::NoValue"}

  TimerFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      Handler: "polyp.timer"
      CodeUri: artifact/
      Runtime: provided.al2023
      Architectures: [arm64]
      MemorySize: 1024
      Timeout: 60
      RecursiveLoop: Allow
      Role: {"Fn::GetAtt": [TimerRole, Arn]}
      LoggingConfig: {LogGroup: {Ref: Logs}}
      Events:
        Timer:
          Type: SQS
          Properties:
            Queue: {"Fn::GetAtt": [TimerQueue, Arn]}
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  TimerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      Policies:
        - PolicyName: polyp
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource:
                  - {"Fn::GetAtt": [Logs, Arn]}
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ChangeMessageVisibility
                Resource:
                  - {"Fn::GetAtt": [TimerQueue, Arn]}
              - Effect: Allow
                Action:
                  - sqs:GetQueueAttributes
                Resource:
                  - {"Fn::GetAtt": [OrdersInputQueue, Arn]}
                  - {"Fn::GetAtt": [PaymentsInputQueue, Arn]}
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:Query
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                Resource:
                  - {"Fn::GetAtt": [StateTable, Arn]}
              - Effect: Allow
                Action:
                  - s3:GetObject
                  - s3:PutObject
                Resource:
                  - {"Fn::Sub": "${BlobBucket.Arn}/blobs/*"}
              - Effect: Allow
                Action:
                  - s3:ListBucket
                Resource:
                  - {"Fn::GetAtt": [BlobBucket, Arn]}
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_lane_*"}
                  - {"Fn::GetAtt": [TimerQueue, Arn]}
                  - {"Fn::GetAtt": [TotalsOutputQueue, Arn]}
                  - {"Fn::GetAtt": [UnpaidOutputQueue, Arn]}
        - "Fn::If":
            - HasKmsKey
            - PolicyName: stack-key
              PolicyDocument:
                Version: "2012-10-17"
                Statement: [{Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: {Ref: KmsKeyArn}}]
            - {Ref: "AWS::NoValue"}

  StartFunction:
    Type: AWS::Serverless::Function
    Metadata: {SkipBuild: true}
    Properties:
      Handler: "polyp.start"
      CodeUri: artifact/
      Runtime: provided.al2023
      Architectures: [arm64]
      MemorySize: 1024
      Timeout: 900
      RecursiveLoop: Allow
      Role: {"Fn::GetAtt": [StartRole, Arn]}
      LoggingConfig: {LogGroup: {Ref: Logs}}

  StartRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      PermissionsBoundary: {"Fn::If": [HasBoundary, {Ref: PermissionsBoundary}, {Ref: "AWS::NoValue"}]}
      Policies:
        - PolicyName: polyp
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource:
                  - {"Fn::GetAtt": [Logs, Arn]}
              - Effect: Allow
                Action:
                  - sqs:GetQueueAttributes
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}_*"}
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                Resource:
                  - {"Fn::GetAtt": [StateTable, Arn]}
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource:
                  - {"Fn::GetAtt": [TimerQueue, Arn]}
        - "Fn::If":
            - HasKmsKey
            - PolicyName: stack-key
              PolicyDocument:
                Version: "2012-10-17"
                Statement: [{Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: {Ref: KmsKeyArn}}]
            - {Ref: "AWS::NoValue"}

  # Runs once every function is in place, and again when the pipeline or a parameter changes.
  StartPipeline:
    Type: AWS::CloudFormation::CustomResource
    DependsOn:
      - InputActorFunction
      - JoinActorFunction
      - WindowActorFunction
      - TimerFunction
    Properties:
      ServiceToken: {"Fn::GetAtt": [StartFunction, Arn]}
      ServiceTimeout: 3000
      PipelineHash: "45a95575b7b1b7d1e1b38ae8c4103ca1582bb6e72e522065407e8af67630535f"
      Plan: "5b1bdbc6d49cb8fd"
      POLYP_STACK: {Ref: "AWS::StackName"}
      POLYP_BUCKET: {Ref: "BlobBucket"}
      POLYP_TIMER_URL: {Ref: "TimerQueue"}

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Events were set aside. polyp dead lists them."
      Namespace: Polyp
      MetricName: DeadLetters
      Dimensions: [{Name: Stack, Value: {Ref: "AWS::StackName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  StuckLaneAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A lane cannot go on without an operator. polyp status says why."
      Namespace: Polyp
      MetricName: Stuck
      Dimensions: [{Name: Stack, Value: {Ref: "AWS::StackName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  StuckClockAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Event time has stood still while events or timers wait for it. polyp status says what holds it back."
      Namespace: Polyp
      MetricName: ClockStall
      Dimensions: [{Name: Stack, Value: {Ref: "AWS::StackName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  UndeliveredFifoAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "SQS gave up on messages that failed for days. Mend the cause, then redrive this queue to its sources."
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [UndeliveredFifoQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  UndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "SQS gave up on messages that failed for days. Mend the cause, then redrive this queue to its sources."
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [UndeliveredQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  OrdersInputBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A message has waited too long: its function is failing or behind. See polyp status and the logs."
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [OrdersInputQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1260
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  PaymentsInputBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A message has waited too long: its function is failing or behind. See polyp status and the logs."
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [PaymentsInputQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1260
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  InputLaneBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A message has waited too long: its function is failing or behind. See polyp status and the logs."
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [InputLaneQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1260
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  JoinLaneBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A message has waited too long: its function is failing or behind. See polyp status and the logs."
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [JoinLaneQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1260
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  WindowLaneBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A message has waited too long: its function is failing or behind. See polyp status and the logs."
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [WindowLaneQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1260
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  TimerBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A message has waited too long: its function is failing or behind. See polyp status and the logs."
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: {"Fn::GetAtt": [TimerQueue, QueueName]}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1260
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "A function keeps handing events back, or refusing requests. The logs say why."
      Namespace: Polyp
      MetricName: Failures
      Dimensions: [{Name: Stack, Value: {Ref: "AWS::StackName"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  InputActorErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "The function keeps crashing or timing out. The logs say why."
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: "InputActorFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  InputActorThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Lambda keeps throttling the function. Raise its reservation, or the account's concurrency quota."
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {Ref: "InputActorFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  JoinActorErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "The function keeps crashing or timing out. The logs say why."
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: "JoinActorFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  JoinActorThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Lambda keeps throttling the function. Raise its reservation, or the account's concurrency quota."
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {Ref: "JoinActorFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  WindowActorErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "The function keeps crashing or timing out. The logs say why."
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: "WindowActorFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  WindowActorThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Lambda keeps throttling the function. Raise its reservation, or the account's concurrency quota."
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {Ref: "WindowActorFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  TimerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "The function keeps crashing or timing out. The logs say why."
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: {Ref: "TimerFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  TimerThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: "Lambda keeps throttling the function. Raise its reservation, or the account's concurrency quota."
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: {Ref: "TimerFunction"}}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: {"Fn::If": [HasAlarmTopic, [{Ref: AlarmTopic}], {Ref: "AWS::NoValue"}]}

  StackDashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      # The regions of an account share one set of dashboards.
      DashboardName: {"Fn::Sub": "${AWS::StackName}-${AWS::Region}"}
      DashboardBody:
        "Fn::Sub": |
          {"widgets": [
          {"type":"metric","width":12,"properties":{"title":"Events and results","region":"${AWS::Region}","stat":"Sum","period":60,"metrics":[["Polyp","Events","Stack","${AWS::StackName}"],["Polyp","Results","Stack","${AWS::StackName}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Dead letters, stuck lanes and failures","region":"${AWS::Region}","stat":"Sum","period":60,"metrics":[["Polyp","DeadLetters","Stack","${AWS::StackName}"],["Polyp","Stuck","Stack","${AWS::StackName}"],["Polyp","Failures","Stack","${AWS::StackName}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Seconds that the oldest message has waited","region":"${AWS::Region}","stat":"Maximum","period":60,"metrics":[["AWS/SQS","ApproximateAgeOfOldestMessage","QueueName","${OrdersInputQueue.QueueName}"],["AWS/SQS","ApproximateAgeOfOldestMessage","QueueName","${PaymentsInputQueue.QueueName}"],["AWS/SQS","ApproximateAgeOfOldestMessage","QueueName","${InputLaneQueue.QueueName}"],["AWS/SQS","ApproximateAgeOfOldestMessage","QueueName","${JoinLaneQueue.QueueName}"],["AWS/SQS","ApproximateAgeOfOldestMessage","QueueName","${WindowLaneQueue.QueueName}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Messages waiting","region":"${AWS::Region}","stat":"Maximum","period":60,"metrics":[["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${UndeliveredFifoQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${UndeliveredQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${OrdersInputQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${PaymentsInputQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${InputLaneQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${JoinLaneQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${WindowLaneQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${TotalsOutputQueue.QueueName}"],["AWS/SQS","ApproximateNumberOfMessagesVisible","QueueName","${UnpaidOutputQueue.QueueName}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Function errors and throttles","region":"${AWS::Region}","stat":"Sum","period":60,"metrics":[["AWS/Lambda","Errors","FunctionName","${InputActorFunction}"],["AWS/Lambda","Throttles","FunctionName","${InputActorFunction}"],["AWS/Lambda","Errors","FunctionName","${JoinActorFunction}"],["AWS/Lambda","Throttles","FunctionName","${JoinActorFunction}"],["AWS/Lambda","Errors","FunctionName","${WindowActorFunction}"],["AWS/Lambda","Throttles","FunctionName","${WindowActorFunction}"],["AWS/Lambda","Errors","FunctionName","${TimerFunction}"],["AWS/Lambda","Throttles","FunctionName","${TimerFunction}"],["AWS/Lambda","Errors","FunctionName","${StartFunction}"],["AWS/Lambda","Throttles","FunctionName","${StartFunction}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Longest invocation","region":"${AWS::Region}","stat":"Maximum","period":60,"metrics":[["AWS/Lambda","Duration","FunctionName","${InputActorFunction}"],["AWS/Lambda","Duration","FunctionName","${JoinActorFunction}"],["AWS/Lambda","Duration","FunctionName","${WindowActorFunction}"],["AWS/Lambda","Duration","FunctionName","${TimerFunction}"],["AWS/Lambda","Duration","FunctionName","${StartFunction}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Invocations at once","region":"${AWS::Region}","stat":"Maximum","period":60,"metrics":[["AWS/Lambda","ConcurrentExecutions","FunctionName","${InputActorFunction}"],["AWS/Lambda","ConcurrentExecutions","FunctionName","${JoinActorFunction}"],["AWS/Lambda","ConcurrentExecutions","FunctionName","${WindowActorFunction}"],["AWS/Lambda","ConcurrentExecutions","FunctionName","${TimerFunction}"],["AWS/Lambda","ConcurrentExecutions","FunctionName","${StartFunction}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Table units and throttles","region":"${AWS::Region}","stat":"Sum","period":60,"metrics":[["AWS/DynamoDB","ConsumedReadCapacityUnits","TableName","${StateTable}"],["AWS/DynamoDB","ConsumedWriteCapacityUnits","TableName","${StateTable}"],["AWS/DynamoDB","ReadThrottleEvents","TableName","${StateTable}"],["AWS/DynamoDB","WriteThrottleEvents","TableName","${StateTable}"]]}},
          {"type":"metric","width":12,"properties":{"title":"Seconds that event time lags, and has been stuck","region":"${AWS::Region}","stat":"Maximum","period":60,"metrics":[["Polyp","ClockLag","Stack","${AWS::StackName}"],["Polyp","ClockStall","Stack","${AWS::StackName}"]]}}
          ]}

Outputs:
  OrdersInput:
    Description: "The URL of the queue of input orders"
    Value: {Ref: "OrdersInputQueue"}
  PaymentsInput:
    Description: "The URL of the queue of input payments"
    Value: {Ref: "PaymentsInputQueue"}
  TotalsOutput:
    Description: "The URL of the queue of output totals"
    Value: {Ref: "TotalsOutputQueue"}
  UnpaidOutput:
    Description: "The URL of the queue of output unpaid"
    Value: {Ref: "UnpaidOutputQueue"}
  Table:
    Description: "The table that holds the state"
    Value: {Ref: "StateTable"}
  Bucket:
    Description: "The bucket that holds results too large for a message"
    Value: {Ref: "BlobBucket"}
  LogGroup:
    Description: "The logs of every function"
    Value: {Ref: "Logs"}
  TableArn:
    Description: "The ARN of the table"
    Value: {"Fn::GetAtt": [StateTable, Arn]}
  BucketArn:
    Description: "The ARN of the bucket"
    Value: {"Fn::GetAtt": [BlobBucket, Arn]}
  OrdersInputArn:
    Description: "The ARN of the queue or topic of orders"
    Value: {"Fn::GetAtt": [OrdersInputQueue, Arn]}
  PaymentsInputArn:
    Description: "The ARN of the queue or topic of payments"
    Value: {"Fn::GetAtt": [PaymentsInputQueue, Arn]}
  TotalsOutputArn:
    Description: "The ARN of the queue or topic of totals"
    Value: {"Fn::GetAtt": [TotalsOutputQueue, Arn]}
  UnpaidOutputArn:
    Description: "The ARN of the queue or topic of unpaid"
    Value: {"Fn::GetAtt": [UnpaidOutputQueue, Arn]}
  InputActorRoleArn:
    Description: "The role of the function input"
    Value: {"Fn::GetAtt": [InputActorRole, Arn]}
  JoinActorRoleArn:
    Description: "The role of the function join"
    Value: {"Fn::GetAtt": [JoinActorRole, Arn]}
  WindowActorRoleArn:
    Description: "The role of the function window"
    Value: {"Fn::GetAtt": [WindowActorRole, Arn]}
  TimerRoleArn:
    Description: "The role of the function polyp.timer"
    Value: {"Fn::GetAtt": [TimerRole, Arn]}
  StartRoleArn:
    Description: "The role of the function polyp.start"
    Value: {"Fn::GetAtt": [StartRole, Arn]}
