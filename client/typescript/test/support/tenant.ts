/** A tenant of one test's own in the real `verdict serve`, reached through a proxy. */

import assert from "node:assert/strict";
import type { TestContext } from "node:test";

import { Verdict } from "verdict-rubrics";

import { Proxy } from "./proxy.js";
import { stage } from "./stage.js";

const unused = [...stage.serve.keys];

export interface Tenant {
  readonly proxy: Proxy;
  readonly serve: { readonly url: string; readonly key: string };
  /** It has no registry. */
  readonly verdict: Verdict;
}

export async function newTenant(t: TestContext): Promise<Tenant> {
  const [proxy, key] = [await Proxy.before(stage.serve.url, t), unused.pop()];
  assert.ok(key, "The stage has too few tenants");
  const serve = { url: proxy.url, key };
  return { proxy, serve, verdict: new Verdict({ serve }) };
}
