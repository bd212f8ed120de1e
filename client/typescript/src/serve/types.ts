/** What `verdict serve` takes and gives, under the names that the SDK exports. */

import type { components, operations } from "../generated/serve.js";
import type { Rubric } from "../rubric/types.js";

type Schemas = components["schemas"];
type QueryOf<Name extends keyof operations> = NonNullable<operations[Name]["parameters"]["query"]>;

/** The method says whether to queue, and a whole rubric has a better type than "any object". */
type Submission<Body> = Omit<Body, "async" | "rubric"> & { readonly rubric: string | Rubric };

/** One input or several. A string is text, and an object is JSON data unless its `type` is that of an input. */
export type Inputs = Schemas["Inputs"];
export type EvaluationRequest = Submission<Schemas["EvaluationRequest"]>;
export type BatchRequest = Submission<Schemas["BatchRequest"]>;
export type FlowRunRequest = Omit<Schemas["FlowRunRequest"], "async">;
export type LinesRequest = Submission<Schemas["LinesRequest"]>;
export type RankRequest = Omit<Schemas["RankRequest"], "async">;
export type DecisionRequest = Omit<Schemas["DecisionRequest"], "async">;
export type RatingRequest = Schemas["RatingRequest"];

export type EvaluationQuery = QueryOf<"list_evaluations">;
export type InboxQuery = QueryOf<"list_inbox">;
export type DecisionQuery = QueryOf<"list_decisions">;
export type JobQuery = QueryOf<"list_jobs">;
export type CalibrationQuery = QueryOf<"get_calibration">;

export type Evaluation = Schemas["ServedEvaluation"];
export type Batch = Schemas["ServedBatch"];
export type Accepted = Schemas["Accepted"];
export type FlowRun = Schemas["ServedFlowRun"];
export type OfferedFlow = Schemas["OfferedFlow"];
export type JudgedLines = Schemas["ServedLines"];
export type Ranking = Schemas["ServedRanking"];
export type Decision = Schemas["ServedDecision"];
export type DecisionSummary = Schemas["DecisionSummary"];
export type AcceptedJob = Schemas["AcceptedJob"];
/** What `get` gives until there is a result. Its `status` tells it from one. */
export type InQueue = Schemas["InQueue"];
export type ListedJob = Schemas["ListedJob"];
export type InboxItem = Schemas["InboxItem"];
export type OpenedItem = Schemas["OpenedItem"];
export type OfferedRubric = Schemas["Offered"];
export type Calibration = Schemas["Calibration"];

/** Pass `next` as `cursor` for the rest. It is null on the last page. */
export interface Page<Item> {
  readonly items: readonly Item[];
  readonly next: string | null;
}

export interface ServeOptions {
  /** By default `VERDICT_SERVE_URL`, else http://127.0.0.1:4700. */
  readonly url?: string | undefined;
  /** From `verdict serve key create`. By default `VERDICT_SERVE_KEY`, else none. */
  readonly key?: string | undefined;
  /** The seconds for which a call waits. 300 by default, since judges can be slow. */
  readonly timeout?: number | undefined;
}

export interface CallOptions {
  /** The seconds for which this call waits. By default `serve.timeout`. */
  readonly timeout?: number | undefined;
  /** Hangs up, and rejects with the signal's reason. What was sent may still be judged. */
  readonly signal?: AbortSignal | undefined;
}

export interface OrderOptions extends CallOptions {
  /** A repeat with the same key and request gets the first one's result, and judges nothing again. */
  readonly idempotencyKey?: string | undefined;
}
