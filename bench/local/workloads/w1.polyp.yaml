actors:
  - {name: in, type: input}
  - {name: hot, type: filter, params: {where: temp > 25}}
  - {name: brief, type: json, params: {template: {device: "${device}", ts: "${ts}", temp: "${temp}"}}}
  - {name: out, type: output}
links: [{from: in, to: hot}, {from: hot, to: brief}, {from: brief, to: out}]
