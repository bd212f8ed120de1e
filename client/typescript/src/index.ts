/** The public API. Every other module is internal. */

export type { Environment, EvaluateOptions, RubricOptions } from "./environment.js";
export {
  Conflict,
  InvalidInput,
  NotAllowed,
  NotFound,
  NotPromoted,
  NotSignedIn,
  OutcomeUnknown,
  Unreachable,
  VerdictError,
  VerificationFailed,
  type Problem,
} from "./errors.js";
export type { Change, HoldingOptions } from "./options.js";
export type { HeldRubric, Rubric } from "./rubric/types.js";
export type * from "./serve/types.js";
export { Verdict, type EnvironmentOptions, type VerdictOptions } from "./verdict.js";
