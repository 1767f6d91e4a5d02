http: {enabled: false}
logger: {level: error}
metrics: {none: {}}
input:
  batched:
    child:
      file: {paths: ["${EVENTS}"], scanner: {lines: {}}, auto_replay_nacks: false}
    # Benthos has no event-time window for old timestamps. This closes a batch on the
    # last event of each 10 s, which works because the events are in order and 10 ms apart.
    policy: {check: this.ts % 10000 == 9990}
pipeline:
  threads: 1
  processors:
    - group_by_value: {value: "${! this.device }"}
    - archive: {format: json_array}
    - mapping: |
        let start = this.0.ts - this.0.ts % 10000
        root = {
          "count": this.length(), "temp": this.map_each(event -> event.temp).sum() / this.length(),
          "start": $start, "end": $start + 10000, "key": this.0.device
        }
output:
  file: {path: "${RESULTS}", codec: lines}
