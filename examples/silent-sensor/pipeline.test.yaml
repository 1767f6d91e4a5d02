pipeline: pipeline.yaml
tests:
  - name: one alert for each silence
    script:
      - {at: 0, event: {sensor: roof}}
      - {at: 240000, event: {sensor: roof}}
      - {at: 1200000, event: {sensor: roof}}
      - {at: 3600000}
    expect:
      - {at: 540000, from: alerts, event: {sensor: roof, problem: silent, lastSeen: 240000}}
      - {at: 1500000, from: alerts, event: {sensor: roof, problem: silent, lastSeen: 1200000}}
