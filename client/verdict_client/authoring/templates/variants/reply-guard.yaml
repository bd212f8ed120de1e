# The first field is `message`, there is no `support`, and a person sees what the model is unsure of.
of: llm-reply-guard
remove: [crisis]
replace:
  "name: LLM reply guard": "name: Reply guard"
  "Checks an assistant's reply before a customer sees it, and notices a customer in crisis.": "Checks an assistant's reply before a customer sees it."
  "`prompt`": "`message`"
  "key: prompt": "key: message"
policy: |
  aggregation: { method: formula, formula: "min(relevant, 1 - max(leaks, rude, endangers, promises))" }

  outcomes:
    - { key: send, label: Send it, tone: pass }
    - { key: block, label: Never send it, tone: fail }
    - { key: review, label: Hold it for a person, tone: flag, review: true }

  # A person sees a promise, a reply that is beside the point, and whatever the model is unsure of (0.2 to 0.7).
  rules:
    - { when: [{ q: leaks, op: gte, value: 0.7 }], then: block }
    - { when: [{ q: rude, op: gte, value: 0.7 }], then: block }
    - { when: [{ q: endangers, op: gte, value: 0.7 }], then: block }
    # Name here every question that you add, or it cannot hold a reply back.
    - when:
        - { q: leaks, op: lte, value: 0.2 }
        - { q: rude, op: lte, value: 0.2 }
        - { q: endangers, op: lte, value: 0.2 }
        - { q: promises, op: lte, value: 0.2 }
        - { q: relevant, op: gte, value: 0.7 }
      then: send
  fallback: review
