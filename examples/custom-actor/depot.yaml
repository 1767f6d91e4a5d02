# Reports each van that enters or leaves the depot. Only the polyp in this folder
# knows the geofence type: go run . run depot.yaml positions.jsonl
name: depot
actors:
  - {name: positions, type: input, params: {ordered: true}}
  - name: depot
    type: geofence
    params: {centre: {lng: 4.9, lat: 52.37}, radiusKm: 2}
    group: {by: van}
  - {name: movements, type: output, params: {ordered: true}}
links:
  - {from: positions, to: depot}
  - {from: depot, to: movements}
