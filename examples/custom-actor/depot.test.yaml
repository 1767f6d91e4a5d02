# Run with: go run . test
pipeline: depot.yaml
tests:
  - name: a van is reported when it crosses the fence, and not while it stays
    script:
      - {at: 0, event: {van: a, lng: 4.8, lat: 52.37}}
      - {at: 1000, event: {van: a, lng: 4.89, lat: 52.37}}
      - {at: 2000, event: {van: a, lng: 4.9, lat: 52.37}}
      - {at: 3000, event: {van: a, lng: 4.9, lat: 52.4}}
    expect:
      - {at: 1000, event: {van: a, lng: 4.89, lat: 52.37, fence: entered}}
      - {at: 3000, event: {van: a, lng: 4.9, lat: 52.4, fence: left}}
