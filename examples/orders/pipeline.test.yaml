pipeline: pipeline.yaml
tests:
  - name: a payment may come first, and twice
    script:
      - {at: 0, to: payments, event: {id: p1, orderId: 1, cents: 400}}
      - {at: 10, to: payments, event: {id: p1, orderId: 1, cents: 400}}
      - {at: 20, to: orders, event: {id: 1, cents: 500}}
      - {at: 7200000}
    expect:
      - at: 20
        from: paid
        event: {order: {id: 1, cents: 500}, payment: {id: p1, orderId: 1, cents: 400}, key: "1", owingCents: 100}

  - name: an order is unmatched after an hour
    script:
      - {at: 0, to: orders, event: {id: 2, cents: 900}}
      - {at: 7200000}
    expect:
      - {at: 3600000, from: unmatched, event: {port: order, reason: expired, event: {id: 2, cents: 900}, key: "2"}}
