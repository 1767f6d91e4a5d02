http: {enabled: false}
logger: {level: error}
metrics: {none: {}}
input:
  batched:
    child:
      file: {paths: ["${EVENTS}"], scanner: {lines: {}}, auto_replay_nacks: false}
    policy: {count: 1000}
pipeline:
  threads: 1
  processors:
    - mapping: |
        root = if this.temp > 25 { {"device": this.device, "ts": this.ts, "temp": this.temp} } else { deleted() }
    - archive: {format: lines}
output:
  file: {path: "${RESULTS}", codec: lines}
