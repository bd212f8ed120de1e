import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Conflict, InvalidInput, OutcomeUnknown, Unreachable, type Inputs } from "verdict-rubrics";

import { hang, problem, rewriting } from "./support/proxy.js";
import { stage } from "./support/stage.js";
import { newTenant } from "./support/tenant.js";
import { eventually } from "./support/time.js";

const REQUEST = { rubric: "reply", inputs: "Sorry about that." };

test("a lost reply is not retried, and its idempotency key makes a repeat safe", async (t) => {
  const { verdict, proxy } = await newTenant(t);
  const options = { idempotencyKey: "ticket 1" };
  proxy.intercept = (forward) => forward().then(() => null);
  await assert.rejects(verdict.evaluations.create(REQUEST, options), OutcomeUnknown);
  await assert.rejects(verdict.evaluations.list(), { constructor: Unreachable });
  assert.equal(proxy.requests.length, 2);

  proxy.intercept = undefined;
  const repeated = await verdict.evaluations.create(REQUEST, options);
  assert.deepEqual((await verdict.evaluations.list()).items, [repeated]);
  await assert.rejects(verdict.evaluations.create({ ...REQUEST, inputs: "Other" }, options), Conflict);
});

test("a write that was never sent is merely unreachable", async (t) => {
  const { verdict, proxy } = await newTenant(t);
  proxy.close();
  await assert.rejects(verdict.evaluations.create(REQUEST), { constructor: Unreachable, code: "unreachable" });
});

test("a timeout or a signal ends a call, and hangs up", async (t) => {
  const { verdict, proxy } = await newTenant(t);
  proxy.intercept = hang;
  const [controller, reason] = [new AbortController(), new Error("The customer left")];
  const call = verdict.evaluations.create(REQUEST, { signal: controller.signal });
  await eventually(() => proxy.requests.length === 1);
  controller.abort(reason);
  await assert.rejects(call, reason);
  await assert.rejects(verdict.rubrics.list({ signal: controller.signal }), reason);
  await assert.rejects(verdict.rubrics.list({ timeout: 0.05 }), /did not answer in time/);
  await eventually(() => proxy.requests.every((request) => !request.isOpen));
});

test("a newer server may add keys and words, but may not answer another question", async (t) => {
  const { verdict, proxy } = await newTenant(t);
  proxy.intercept = rewriting((body) => JSON.stringify({ ...JSON.parse(body), later: true, status: "archived" }));
  assert.equal((await verdict.evaluations.create(REQUEST)).status, "archived");
  proxy.intercept = async (forward) => ({ ...(await forward()), status: 202 });
  await assert.rejects(verdict.evaluations.create(REQUEST), {
    code: "unusable_reply",
    message: /should have been 201/,
  });
});

test("what JSON would lose, or the server would hang up on, is refused before it is sent", async (t) => {
  const { verdict, proxy } = await newTenant(t);
  const loop: Record<string, unknown> = {};
  loop["self"] = loop;
  const refused: [unknown, RegExp][] = [
    [Promise.resolve("Not awaited"), /'inputs' is of the type Promise/],
    [Buffer.from("bytes"), /Uint8Array/],
    [{ scores: new Map([["a", 1]]) }, /'scores' is of the type Map/],
    [{ total: NaN }, /'total' is NaN/],
    [{ count: 1n }, /BigInt/],
    [loop, /circular/],
    ["é".repeat(stage.serve.maxBodyBytes / 2), new RegExp(`limit of ${stage.serve.maxBodyBytes / 1e6} MB`)],
  ];
  for (const [inputs, message] of refused) {
    const call = verdict.evaluations.create({ rubric: "reply", inputs: inputs as Inputs });
    await assert.rejects(call, { constructor: InvalidInput, message });
  }
  assert.equal(proxy.requests.length, 0);
  await verdict.evaluations.create({ rubric: "reply", inputs: { at: new Date(0), absent: undefined } });
  assert.deepEqual(JSON.parse(proxy.requests[0]!.body).inputs, { at: "1970-01-01T00:00:00.000Z" });
});

test("a bad id or option is refused before anything is sent", async (t) => {
  const { verdict, proxy } = await newTenant(t);
  const { evaluations } = verdict;
  for (const call of [
    ...["", ".", "..", "a/ratings", "\ud800", undefined].map((id) => () => evaluations.get(id as string)),
    ...["", "é", "two\nlines", " a"].map((idempotencyKey) => () => evaluations.create(REQUEST, { idempotencyKey })),
    () => evaluations.list({}, { timeout: 0 }),
    // @ts-expect-error: a misspelling
    () => evaluations.list({}, { timeOut: 1 }),
    // @ts-expect-error: a misspelling, which the server would ignore
    () => evaluations.list({ rubrik: "reply" }),
    // @ts-expect-error: the limit goes in an object
    () => verdict.rubrics.calibration("reply", 10),
    // @ts-expect-error: a controller is not its signal
    () => evaluations.list({}, { signal: new AbortController() }),
  ]) {
    await assert.rejects(call, InvalidInput, String(call));
  }
  assert.equal(proxy.requests.length, 0);
});

test("the key is in no error and no logged object, even if a proxy repeats it", async (t) => {
  const { verdict, proxy, serve } = await newTenant(t);
  proxy.intercept = () => problem(502, "bad_gateway", `Could not relay Bearer ${serve.key}`);
  const error = await verdict.rubrics.list().catch((error: unknown) => error);
  const logged = inspect([error, verdict], { depth: null, showHidden: true });
  assert.match(logged, /Could not relay Bearer \[key\]/);
  assert.ok(!logged.includes(serve.key.slice(-16)));
});
