name: sample
lanes: 2
actors:
  - {name: readings, type: input, params: {ordered: true}}
  - {name: orders, type: input}
  - {name: payments, type: input}
  - {name: reminders, type: input}
  - {name: three, type: window, params: {method: count, number: 3}, group: {by: device}}
  - {name: once, type: window, params: {method: count, number: 1}, group: {by: key}}
  - {name: paid, type: join, params: {ports: [order, payment]}, group: {by: id}, expire: 2h}
  - {name: later, type: timedelay, params: {delaySecs: 5400}}
  - {name: out, type: output}
links:
  - {from: readings, to: three}
  - {from: three, to: once}
  - {from: once, to: out}
  - {from: orders, to: paid.order}
  - {from: payments, to: paid.payment}
  - {from: paid, to: out}
  - {from: paid.expired, to: out}
  - {from: reminders, to: later}
  - {from: later, to: out}
