import assert from "node:assert/strict";
import { test } from "node:test";

import { InvalidInput, NotFound, NotSignedIn, Verdict, type Evaluation, type Rubric } from "verdict-rubrics";

import { stage } from "./support/stage.js";
import { newTenant } from "./support/tenant.js";
import { eventually } from "./support/time.js";

const PLEASE: Rubric = JSON.parse(stage.words.please.frozen);

test("evaluations are made, read and paged, by their own tenant alone", async (t) => {
  const [{ verdict }, other] = [await newTenant(t), await newTenant(t)];
  const first = await verdict.evaluations.create({ rubric: "reply", inputs: "Sorry about that." });
  const inputs = [{ type: "text", text: "Hold", label: "draft" }, { note: "please" }] as const;
  const second = await verdict.evaluations.create({ rubric: PLEASE, inputs });
  assert.deepEqual([second.status, second.aggregate.passed], ["completed", true]);
  assert.deepEqual(await verdict.evaluations.get(first.id), first);

  const page = await verdict.evaluations.list({ limit: 1 });
  assert.deepEqual(page.items, [second]);
  assert.deepEqual(await verdict.evaluations.list({ cursor: page.next }), { items: [first], next: null });
  assert.deepEqual((await verdict.evaluations.list({ rubric: first.versionId })).items, [first]);
  await assert.rejects(other.verdict.evaluations.get(first.id), {
    constructor: NotFound,
    code: "evaluation_not_found",
  });
});

test("the locked rubrics are listed", async (t) => {
  const { verdict } = await newTenant(t);
  const offered = await verdict.rubrics.list();
  assert.deepEqual(
    offered.map(({ name, source }) => [name, source]),
    [["reply", "lock"]],
  );
});

test("a queued evaluation finishes, with its job", async (t) => {
  const { verdict } = await newTenant(t);
  const { id, status } = await verdict.evaluations.enqueue({ rubric: PLEASE, inputs: "Hold, please" });
  assert.equal(status, "queued");
  let evaluation!: Evaluation;
  await eventually(async () => (evaluation = await verdict.evaluations.get(id)).status === "completed");
  assert.deepEqual([evaluation.aggregate.passed, evaluation.job?.attempts], [true, 1]);
});

test("a batch is ranked, at once or from the queue", async (t) => {
  const { verdict } = await newTenant(t);
  const request = { rubric: PLEASE, subjects: { curt: "Hold", kind: "Hold, please" } };
  const { id } = await verdict.batches.enqueue(request);
  const judged = await verdict.batches.create(request);
  await eventually(async () => (await verdict.batches.get(id)).status === "completed");
  for (const { ranking } of [judged, await verdict.batches.get(id)]) {
    assert.deepEqual(
      ranking.map(({ rank, subject }) => `${rank} ${subject}`),
      ["1 kind", "2 curt"],
    );
  }
});

test("an evaluation is scored again under another policy", async (t) => {
  const { verdict } = await newTenant(t);
  const { id, aggregate } = await verdict.evaluations.create({ rubric: PLEASE, inputs: "Hold" });
  const lenient = await verdict.evaluations.reaggregate(id, { ...PLEASE, aggregation: { passThreshold: 0 } });
  assert.deepEqual([aggregate.passed, lenient.aggregate.passed], [false, true]);
});

test("an unsure model hands over to the inbox, and the rating reaches the calibration", async (t) => {
  const { verdict } = await newTenant(t);
  const judge = { type: "decision", provider: "typesafe", minConfidence: 0.99, onLowConfidence: "human" } as const;
  const rubric: Rubric = {
    name: "Tone",
    criteria: [{ id: "kind", name: "Is kind", scale: { type: "binary" }, judge }],
  };
  const { id, versionId, status } = await verdict.evaluations.create({ rubric, inputs: "Hold, please" });
  assert.equal(status, "pending_human");

  const { items } = await verdict.inbox.list({ rater: "ada" });
  assert.deepEqual(
    items.map((item) => item.evaluationId),
    [id],
  );
  assert.equal((await verdict.inbox.get(id)).waiting[0]?.reason, "low_confidence");
  const rated = await verdict.evaluations.rate(id, { criterion: "kind", label: true, rater: "ada" });
  assert.deepEqual([rated.status, rated.aggregate.score], ["completed", 100]);
  assert.deepEqual((await verdict.inbox.list()).items, []);

  assert.equal((await verdict.rubrics.calibration(versionId)).pairs, 1);
  const { limit, target, buckets } = await verdict.rubrics.calibration(versionId, { limit: 7, target: 0, buckets: 2 });
  assert.deepEqual([limit, target, buckets.length], [7, 0, 2]);
});

test("the server's refusals keep their kind, their code and their places", async (t) => {
  const { verdict, serve } = await newTenant(t);
  await assert.rejects(verdict.rubrics.calibration("no such?#"), { constructor: NotFound, message: /'no such\?#'/ });
  const empty = verdict.evaluations.create({ rubric: { name: "Empty", criteria: [] }, inputs: "Hi" });
  await assert.rejects(empty, (error) => {
    assert.ok(error instanceof InvalidInput);
    assert.deepEqual([error.code, error.problems[0]?.path], ["invalid_rubric", "criteria"]);
    assert.match(error.message, /\n {2}criteria: /);
    return true;
  });
  for (const key of [undefined, "vsk_unknown"]) {
    await assert.rejects(new Verdict({ serve: { url: serve.url, key } }).rubrics.list(), NotSignedIn);
  }
});
