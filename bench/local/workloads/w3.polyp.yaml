actors:
  - {name: in, type: input}
  - name: average
    type: window
    params: {method: time, number: 10s, timestamp: ts, aggregate: {count: count(), temp: avg(temp)}}
    group: {by: device}
  - {name: out, type: output}
links: [{from: in, to: average}, {from: average, to: out}]
