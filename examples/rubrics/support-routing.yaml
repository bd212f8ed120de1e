name: Support routing
description: Sends an online shop's incoming message to a queue, or to a person when the model is unsure.

defaultJudge:
  type: decision
  provider: local
  minConfidence: 0.6
  onLowConfidence: human

criteria:
  - id: queue
    name: Which queue should take this message
    x-lint-ignore: no-none-option # The local model matches by topic, and "anything else" has none.
    # The local model reads only these descriptions, so they use the words that customers use.
    choices:
      billing: A charge on my card, an invoice, a receipt, tax or a payment that failed
      delivery: Where my parcel is, tracking, a late or lost shipment, or the delivery address
      returns: Sending an item back or exchanging it because it is damaged, faulty or the wrong size
      account: Signing in, my password, my email address or closing my account
      product: A question before buying, about a product's size, material, compatibility or stock
