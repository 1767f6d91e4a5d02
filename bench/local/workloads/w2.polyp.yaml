actors:
  - {name: in, type: input}
  - {name: hundred, type: window, params: {method: count, number: 100}}
  - {name: out, type: output}
links: [{from: in, to: hundred}, {from: hundred, to: out}]
