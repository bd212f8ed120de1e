import assert from "node:assert/strict";
import { test } from "node:test";

import { Conflict, NotFound, type InQueue, type Rubric } from "verdict-rubrics";

import { stage } from "./support/stage.js";
import { newTenant } from "./support/tenant.js";
import { eventually } from "./support/time.js";

const PLEASE: Rubric = JSON.parse(stage.words.please.frozen);

async function resultOf<Result extends { status: string }>(get: () => Promise<Result | InQueue>): Promise<Result> {
  await eventually(async () => !["queued", "running"].includes((await get()).status));
  return (await get()) as Result;
}

test("an item is taken through a flow, at once or from the queue", async (t) => {
  const { verdict } = await newTenant(t);
  const outcomes = [{ key: "go", tone: "pass" }] as const;
  const rubric: Rubric = { ...PLEASE, outcomes, fallback: "go" };
  const { versionId } = await verdict.evaluations.create({ rubric, inputs: "Hold" });
  const lane = { key: "billing", label: "Billing desk", kind: "agent" };
  const stages = { gate: { rubric: versionId, routes: { go: "billing" } } };
  const request = { flow: { name: "Gate", entries: { in: "gate" }, stages, lanes: [lane] }, inputs: "Hold, please" };

  const { id } = await verdict.flowRuns.enqueue(request);
  const [now, later] = [await verdict.flowRuns.create(request), await resultOf(() => verdict.flowRuns.get(id))];
  assert.deepEqual([now.destination, later.destination, later.job?.attempts], [lane, lane, 1]);
  assert.deepEqual(await verdict.flowRuns.get(now.id), now);
  assert.deepEqual(await verdict.flows.list(), []);
});

test("lines and rankings come at once or from the queue, to their own tenant", async (t) => {
  const [{ verdict }, other] = [await newTenant(t), await newTenant(t)];
  const text = { rubric: PLEASE, text: "Hold\nHold, please" };
  const search = { query: "lamps", items: ["A desk lamp", { title: "A rug" }], topK: 1 };
  const [lines, ranking] = [await verdict.lines.enqueue(text), await verdict.rankings.enqueue(search)];

  for (const judged of [await verdict.lines.create(text), await resultOf(() => verdict.lines.get(lines.id))]) {
    assert.deepEqual(
      judged.lines.map(({ passed }) => passed),
      [false, true],
    );
  }
  const ranked = await verdict.rankings.create(search);
  assert.equal(ranked.ranking.length, 1);
  assert.deepEqual((await resultOf(() => verdict.rankings.get(ranking.id))).ranking, ranked.ranking);
  await assert.rejects(other.verdict.rankings.get(ranking.id), { constructor: NotFound, code: "ranking_not_found" });
  assert.deepEqual(await verdict.jobs.list({ stage: "dead_lettered" }), { items: [], next: null });
});

test("a repeated key gives the first decision, and logs no other", async (t) => {
  const { verdict } = await newTenant(t);
  const request = { state: { days: 9 }, questions: { late: { type: "noul", instructions: "Is it late?" } } } as const;
  const options = { idempotencyKey: "order-7" };
  const first = await verdict.decisions.create(request, options);
  assert.deepEqual(await verdict.decisions.create(request, options), first);
  await assert.rejects(verdict.decisions.enqueue(request, options), Conflict);

  const { id } = await verdict.decisions.enqueue(request);
  assert.deepEqual((await resultOf(() => verdict.decisions.get(id))).answers, first.answers);
  assert.deepEqual(
    (await verdict.decisions.list()).items.map((each) => each.id),
    [id, first.id],
  );
});
