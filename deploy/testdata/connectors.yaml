name: connected
parameters:
  BROKERS: {}
  STAGE: {default: test}
  KAFKA_PASSWORD: {secret: true}
  API_TOKEN: {secret: true}
actors:
  - {name: web, type: httpbroadcast}
  - name: orders
    type: kafka-consumer
    params:
      topic: orders-${STAGE}
      kafka:
        bootstrap.servers: ${BROKERS}, spare.example.com:9096
        group.id: polyp-${STAGE}
        auto.offset.reset: largest
        security.protocol: SASL_SSL
        sasl.mechanism: SCRAM-SHA-512
        sasl.username: polyp
        sasl.password: ${KAFKA_PASSWORD}
  - name: ask
    type: httpclient
    params: {method: GET, url: "https://api.example.com/orders/${id}", headers: {Authorization: "Bearer ${API_TOKEN}"}}
  - name: store
    type: cassandra
    params: {seeds: [db.example.com], keyspace: shop, query: "INSERT INTO orders (id) VALUES (?)", values: [id]}
  - {name: publish, type: kafka-producer, params: {topic: replies, message: "*", kafka: {bootstrap.servers: "${BROKERS}"}}}
  - {name: audit, type: log}
links:
  - {from: web, to: ask}
  - {from: orders, to: ask}
  - {from: orders, to: store}
  - {from: ask, to: publish}
  - {from: store, to: audit}
