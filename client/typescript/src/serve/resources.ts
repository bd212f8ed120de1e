/** The calls to `verdict serve`, by what they are about. */

import type { Rubric } from "../rubric/types.js";
import type { Connection } from "./connection.js";
import type {
  Accepted,
  AcceptedJob,
  Batch,
  BatchRequest,
  Calibration,
  CalibrationQuery,
  CallOptions,
  Decision,
  DecisionQuery,
  DecisionRequest,
  DecisionSummary,
  Evaluation,
  EvaluationQuery,
  EvaluationRequest,
  FlowRun,
  FlowRunRequest,
  InboxItem,
  InboxQuery,
  InQueue,
  JobQuery,
  JudgedLines,
  LinesRequest,
  ListedJob,
  OfferedFlow,
  OfferedRubric,
  OpenedItem,
  OrderOptions,
  Page,
  Ranking,
  RankRequest,
  RatingRequest,
} from "./types.js";

export interface Evaluations {
  /** Judges one subject. A judge's error does not reject: it gives the status `failed`. */
  create(request: EvaluationRequest, options?: OrderOptions): Promise<Evaluation>;
  /** Queues one subject. `get` its id, or give a `webhook`, for the outcome. */
  enqueue(request: EvaluationRequest, options?: OrderOptions): Promise<Accepted>;
  /** An evaluation as it stands now. */
  get(id: string, options?: CallOptions): Promise<Evaluation>;
  /** Newest first. */
  list(query?: EvaluationQuery, options?: CallOptions): Promise<Page<Evaluation>>;
  /** Gives a person's rating. The last one that is needed completes the evaluation. */
  rate(id: string, rating: RatingRequest, options?: CallOptions): Promise<Evaluation>;
  /** What an evaluation would have been under another policy. No judge is asked, and nothing is stored. */
  reaggregate(id: string, rubric: string | Rubric, options?: CallOptions): Promise<Evaluation>;
}

export interface Batches {
  /** Judges several subjects under one rubric, and ranks them. */
  create(request: BatchRequest, options?: OrderOptions): Promise<Batch>;
  /** Queues them. `get` the id, or give a `webhook`, for the ranking. */
  enqueue(request: BatchRequest, options?: OrderOptions): Promise<Accepted>;
  /** A batch, ranked as it stands now. */
  get(id: string, options?: CallOptions): Promise<Batch>;
}

/** The calls of whatever can be judged at once or from the queue. */
interface Queueable<Request, Result> {
  /** Waits for the result. A judge's error does not reject: it gives the status `failed`. */
  create(request: Request, options?: OrderOptions): Promise<Result>;
  /** Queues it. `get` the id, or give a `webhook`, for the result. */
  enqueue(request: Request, options?: OrderOptions): Promise<AcceptedJob>;
  /** As it stands now. */
  get(id: string, options?: CallOptions): Promise<Result | InQueue>;
}

export type FlowRuns = Queueable<FlowRunRequest, FlowRun>;
export type Lines = Queueable<LinesRequest, JudgedLines>;
export type Rankings = Queueable<RankRequest, Ranking>;

export interface Decisions extends Queueable<DecisionRequest, Decision> {
  /** Newest first, without their states and questions. */
  list(query?: DecisionQuery, options?: CallOptions): Promise<Page<DecisionSummary>>;
}

export interface Flows {
  /** Those that can be named: the ones that the server was started with. */
  list(options?: CallOptions): Promise<readonly OfferedFlow[]>;
}

export interface Jobs {
  /** What is in the queue, or what used up its attempts, newest first. */
  list(query?: JobQuery, options?: CallOptions): Promise<Page<ListedJob>>;
}

export interface Inbox {
  /** The evaluations that wait for people, oldest first. */
  list(query?: InboxQuery, options?: CallOptions): Promise<Page<InboxItem>>;
  /** What a person needs to rate an evaluation, without what others answered. */
  get(id: string, options?: CallOptions): Promise<OpenedItem>;
}

export interface Rubrics {
  /** Those that can be named: what the server's environment runs, and what is in its lock. */
  list(options?: CallOptions): Promise<readonly OfferedRubric[]>;
  /** How far people agree with a rubric's decision judges. `id` is a version's id, a name or a locked `id`. */
  calibration(id: string, query?: CalibrationQuery, options?: CallOptions): Promise<Calibration>;
}

/** @internal */
export function createEvaluations(serve: Connection): Evaluations {
  return {
    create: (request, options) => serve.call("create_evaluation", 201, { body: { ...request, async: false } }, options),
    enqueue: (request, options) => serve.call("create_evaluation", 202, { body: { ...request, async: true } }, options),
    get: (id, options) => serve.call("get_evaluation", 200, { id }, options),
    list: (query, options) => serve.call("list_evaluations", 200, { query }, options),
    rate: (id, body, options) => serve.call("rate_evaluation", 200, { id, body }, options),
    reaggregate: (id, rubric, options) => serve.call("reaggregate_evaluation", 200, { id, body: { rubric } }, options),
  };
}

/** @internal */
export function createBatches(serve: Connection): Batches {
  return {
    create: (request, options) => serve.call("create_batch", 201, { body: { ...request, async: false } }, options),
    enqueue: (request, options) => serve.call("create_batch", 202, { body: { ...request, async: true } }, options),
    get: (id, options) => serve.call("get_batch", 200, { id }, options),
  };
}

/** @internal */
export function createFlowRuns(serve: Connection): FlowRuns {
  return {
    create: (body, options) => serve.call("create_flow_run", 200, { body }, options),
    enqueue: (request, options) => serve.call("create_flow_run", 202, { body: { ...request, async: true } }, options),
    get: (id, options) => serve.call("get_flow_run", 200, { id }, options),
  };
}

/** @internal */
export function createLines(serve: Connection): Lines {
  return {
    create: (body, options) => serve.call("judge_lines", 200, { body }, options),
    enqueue: (request, options) => serve.call("judge_lines", 202, { body: { ...request, async: true } }, options),
    get: (id, options) => serve.call("get_lines", 200, { id }, options),
  };
}

/** @internal */
export function createRankings(serve: Connection): Rankings {
  return {
    create: (body, options) => serve.call("rank_items", 200, { body }, options),
    enqueue: (request, options) => serve.call("rank_items", 202, { body: { ...request, async: true } }, options),
    get: (id, options) => serve.call("get_ranking", 200, { id }, options),
  };
}

/** @internal */
export function createDecisions(serve: Connection): Decisions {
  return {
    create: (body, options) => serve.call("decide", 200, { body }, options),
    enqueue: (request, options) => serve.call("decide", 202, { body: { ...request, async: true } }, options),
    get: (id, options) => serve.call("get_decision", 200, { id }, options),
    list: (query, options) => serve.call("list_decisions", 200, { query }, options),
  };
}

/** @internal */
export function createFlows(serve: Connection): Flows {
  return { list: async (options) => (await serve.call("list_flows", 200, {}, options)).items };
}

/** @internal */
export function createJobs(serve: Connection): Jobs {
  return { list: (query, options) => serve.call("list_jobs", 200, { query }, options) };
}

/** @internal */
export function createInbox(serve: Connection): Inbox {
  return {
    list: (query, options) => serve.call("list_inbox", 200, { query }, options),
    get: (id, options) => serve.call("get_inbox_item", 200, { id }, options),
  };
}

/** @internal */
export function createRubrics(serve: Connection): Rubrics {
  return {
    list: async (options) => (await serve.call("list_rubrics", 200, {}, options)).items,
    calibration: (id, query, options) => serve.call("get_calibration", 200, { id, query }, options),
  };
}
