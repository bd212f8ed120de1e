/** The SDK's entry point. */

import { createEnvironment, type Environment } from "./environment.js";
import { InvalidInput, NotSignedIn } from "./errors.js";
import { Address } from "./http/address.js";
import { checkName, orgOfKey } from "./names.js";
import { checkObject, checkOptions, type CheckedOptions, type HoldingOptions } from "./options.js";
import type { Reporter } from "./reporting/reporter.js";
import { Connection } from "./serve/connection.js";
import * as resources from "./serve/resources.js";
import type { ServeOptions } from "./serve/types.js";
import { hasPins, setting } from "./settings.js";
import { warn } from "./snapshots/callbacks.js";
import { Fallbacks } from "./snapshots/fallbacks.js";
import type { Registry } from "./snapshots/fetch.js";
import { EnvironmentState, type NoKey, type Target } from "./snapshots/state.js";
import { LiveUpdater, OnDemandUpdater, type Updater } from "./snapshots/updaters.js";

export interface VerdictOptions extends HoldingOptions {
  /** The registry's URL. By default `VERDICT_SERVER`. Only `environment` needs one. */
  readonly server?: string | undefined;
  /** A key for the registry, which is sent nowhere else. By default `VERDICT_KEY`. */
  readonly key?: string | undefined;
  /** The `verdict serve` that judges. */
  readonly serve?: ServeOptions | undefined;
}

export interface EnvironmentOptions extends HoldingOptions {
  /** By default `VERDICT_PROJECT`. */
  readonly project?: string | undefined;
  readonly environment: string;
}

/** A client of one registry and one `verdict serve`. Making one sends nothing. */
export class Verdict {
  readonly evaluations: resources.Evaluations;
  readonly batches: resources.Batches;
  readonly flows: resources.Flows;
  readonly flowRuns: resources.FlowRuns;
  readonly lines: resources.Lines;
  readonly rankings: resources.Rankings;
  readonly decisions: resources.Decisions;
  readonly jobs: resources.Jobs;
  readonly inbox: resources.Inbox;
  readonly rubrics: resources.Rubrics;

  readonly #server: string | undefined;
  readonly #key: string | undefined;
  readonly #options: CheckedOptions;
  readonly #shared = new Map<string, Environment>();
  readonly #following = new Set<Updater>();
  readonly #reporting = new Set<Reporter>();
  readonly #connection: Connection;

  /** A bad setting throws here or in `environment`, and not on a service's first request. */
  constructor(options: VerdictOptions = {}) {
    const { server, key, serve, ...environmentOptions } = checkObject(options, "the options");
    this.#server = setting("server", server);
    this.#key = setting("key", key);
    this.#options = checkOptions(environmentOptions);
    const connection = (this.#connection = new Connection(serve));
    this.evaluations = resources.createEvaluations(connection);
    this.batches = resources.createBatches(connection);
    this.flows = resources.createFlows(connection);
    this.flowRuns = resources.createFlowRuns(connection);
    this.lines = resources.createLines(connection);
    this.rankings = resources.createRankings(connection);
    this.decisions = resources.createDecisions(connection);
    this.jobs = resources.createJobs(connection);
    this.inbox = resources.createInbox(connection);
    this.rubrics = resources.createRubrics(connection);
    // Whoever sets it is in an emergency, and must not believe that it worked.
    if (hasPins()) warn("VERDICT_PIN has no effect on the TypeScript SDK. Roll back instead.", "pin_ignored");
  }

  /** An environment to hold. With no options of its own, asking again gives the same one. */
  environment(options: EnvironmentOptions): Environment {
    const { project, environment, ...environmentOptions } = checkObject(options, "the project and the environment");
    const hasOwnOptions = Object.keys(environmentOptions).length > 0;
    const checked = hasOwnOptions ? checkOptions(environmentOptions, this.#options) : this.#options;
    const hasFallback = typeof checked.fallback === "string" || checked.fallback.size > 0;
    const target = {
      ...checkRegistry(this.#server, this.#key, hasFallback),
      project: projectName(project),
      environment: checkName(environment, "environment"),
    };
    if (hasOwnOptions) return this.#open(target, checked);
    const key = `${target.project}/${target.environment}`;
    const shared = this.#shared.get(key) ?? this.#open(target, this.#options);
    this.#shared.set(key, shared);
    return shared;
  }

  /** Closes its environments. Await it before `process.exit`. A process that ends by itself need not call it. */
  async close(): Promise<void> {
    for (const updater of this.#following) updater.stop();
    await Promise.all([...this.#reporting].map((reporter) => reporter.close()));
  }

  #open(target: Target, options: CheckedOptions): Environment {
    const state = new EnvironmentState(target, options, this.#reporting);
    const fallbacks = new Fallbacks(state, options.fallback);
    const updater = options.live
      ? new LiveUpdater(state, options, this.#following)
      : new OnDemandUpdater(state, options);
    return createEnvironment(state, updater, fallbacks, this.#connection, options.timeout);
  }
}

/** A missing key is let through even with no fallback here, since a call may bring one. */
function checkRegistry(server: string | undefined, key: string | undefined, hasFallback: boolean): Registry | NoKey {
  if (!server) {
    const message = "No server is named. Pass `server` and `key`, or set VERDICT_SERVER and VERDICT_KEY.";
    return withoutKey(new NotSignedIn(message, { code: "no_server" }), hasFallback);
  }
  const address = new Address(server, key);
  if (!key) {
    return withoutKey(new NotSignedIn(`There is no key for ${address.url}. Pass \`key\`, or set VERDICT_KEY.`), true);
  }
  const org = orgOfKey(key);
  if (org) return { address, org };
  const message = "That is not a Verdict key. One starts with 'vk_' and its org's name.";
  return withoutKey(new NotSignedIn(message, { code: "invalid_key" }), hasFallback);
}

function withoutKey(whyNoKey: NotSignedIn, mayGoOn: boolean): NoKey {
  if (!mayGoOn) throw whyNoKey;
  return { whyNoKey };
}

function projectName(given: string | undefined): string {
  const project = setting("project", given);
  if (project) return checkName(project, "project");
  throw new InvalidInput("No project is named. Pass `project`, or set VERDICT_PROJECT.", { code: "no_project" });
}
