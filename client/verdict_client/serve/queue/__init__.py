"""The durable queue of jobs and webhooks.

A job is an evaluation, a flow run, a text's lines, a ranking or a decision. `kinds/` has what differs between them.

A task is one attempt at a job (`attempts`), at a webhook (`deliveries`), or at a flow run that a person has answered
(`resumptions`). It is written to its tenant's outbox, the `worker` relays it to DBOS, and DBOS runs it as a workflow.
DBOS holds only ids. Inputs, answers and attempt counts stay in the tenant's store, where the API reads them.

DBOS does the scheduling: delays, concurrency limits, fairness between tenants, deduplication, and running a task again
after an error or a crash. Three things are done here instead, and each module says why DBOS cannot do it:
`store/outbox`, `heartbeats` and `schedule`.
"""
