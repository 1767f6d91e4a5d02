pipeline: pipeline.yaml
tests:
  - name: a payment may come first, and twice
    script:
      - {at: 0, to: payments, event: {id: p1, orderId: 1, cents: 400, time: 2000}}
      - {at: 10, to: payments, event: {id: p1, orderId: 1, cents: 400, time: 2000}}
      - {at: 20, to: orders, event: {id: 1, cents: 500, time: 1000}}
    flush: true
    expect:
      - from: paid
        event:
          order: {id: 1, cents: 500, time: 1000}
          payment: {id: p1, orderId: 1, cents: 400, time: 2000}
          key: "1"
          owingCents: 100

  - name: a payment two hours after its order is no match, though both arrive together
    script:
      - {at: 0, to: orders, event: {id: 2, cents: 900, time: 0}}
      - {at: 0, to: payments, event: {id: p2, orderId: 2, cents: 900, time: 7200000}}
    flush: true
    expect:
      - {from: unmatched, event: {port: order, reason: expired, event: {id: 2, cents: 900, time: 0}, key: "2"}}
      - {from: unmatched, event: {port: payment, reason: expired, event: {id: p2, orderId: 2, cents: 900, time: 7200000}, key: "2"}}

  - name: after a quiet start, payments that come soon after their orders are on time
    script:
      - {at: 600000, to: orders, event: {id: 3, cents: 700, time: 0}}
      - {at: 600000, to: orders, event: {id: 4, cents: 100, time: 1800000}}
      - {at: 630000, to: payments, event: {id: p3, orderId: 3, cents: 700, time: 60000}}
    flush: true
    expect:
      - from: paid
        event:
          order: {id: 3, cents: 700, time: 0}
          payment: {id: p3, orderId: 3, cents: 700, time: 60000}
          key: "3"
          owingCents: 0
      - {from: unmatched, event: {port: order, reason: expired, event: {id: 4, cents: 100, time: 1800000}, key: "4"}}
