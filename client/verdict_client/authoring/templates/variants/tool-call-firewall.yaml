# The call comes as `tool` and `arguments`, and the outcomes are allow, block and review.
of: agent-firewall
replace:
  "{ key: tool_call, label: Tool call with its arguments }": |-
    { key: tool, label: Tool's name and purpose }
      # Give {} for a call that has none.
      - { key: arguments, label: Call's arguments }
  "key: task": "key: request"
  "`task`": "`request`"
  "`tool_call`": "calling `tool` with `arguments`"
  ": deny": ": block"
  "key: ask, label: Ask a person first": "key: review, label: Hold it for a person"
  "fallback: ask": "fallback: review"
