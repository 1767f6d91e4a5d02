name: interrupted
lanes: 1
fuse: true
actors:
  - {name: votes, type: input, params: {ordered: true}}
  - {name: questions, type: input, params: {ordered: true}}
  - {name: tally, type: tally, group: {by: id}}
  - {name: relay, type: relay}
  - {name: ask, type: ask}
  - {name: out, type: output}
links:
  - {from: votes, to: tally}
  - {from: tally, to: relay}
  - {from: relay, to: out}
  - {from: questions, to: ask}
  - {from: ask, to: out}
