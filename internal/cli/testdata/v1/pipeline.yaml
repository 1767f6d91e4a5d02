name: sample
actors:
  - {name: readings, type: input}
  - {name: orders, type: input}
  - {name: payments, type: input}
  - {name: two, type: window, params: {method: count, number: 2}, group: {by: device}}
  - {name: paid, type: join, params: {ports: [order, payment]}, group: {by: id}}
  - {name: later, type: timedelay, params: {delaySecs: 3600}}
  - {name: out, type: output}
links:
  - {from: readings, to: two}
  - {from: two, to: out}
  - {from: orders, to: paid.order}
  - {from: payments, to: paid.payment}
  - {from: paid, to: out}
  - {from: orders, to: later}
  - {from: later, to: out}
