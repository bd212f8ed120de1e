name: Smallest
criteria:
  - { id: clarity, name: Clarity }
