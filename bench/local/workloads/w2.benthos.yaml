http: {enabled: false}
logger: {level: error}
metrics: {none: {}}
input:
  batched:
    child:
      file: {paths: ["${EVENTS}"], scanner: {lines: {}}, auto_replay_nacks: false}
    policy: {count: 100}
pipeline:
  threads: 1
  processors:
    - archive: {format: json_array}
    - mapping: 'root = {"data": this}'
output:
  file: {path: "${RESULTS}", codec: lines}
