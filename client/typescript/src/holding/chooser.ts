/** Which rubric a name means now: the server's, else the fallback. There is no I/O here. */

import { NotPromoted, reworded, type VerdictError } from "../errors.js";
import type { HeldRubric, Rubric } from "../rubric/types.js";
import { tooNew, type Version } from "../rubric/version.js";
import { wallClock } from "../time.js";
import type { Holder } from "./holder.js";

export function choose(holder: Holder, name: string, fallback: Rubric | undefined, maxAge: number): HeldRubric {
  const { copy, isConfirmed } = holder;
  const lineage = copy?.names.get(name);
  if (copy && lineage?.promoted.rubric) {
    const age = ageOf(copy);
    return held(lineage.promoted, isConfirmed && age <= maxAge ? "server" : "stale", age);
  }
  if (lineage?.standIn) return held(lineage.standIn.version, "stale", ageOf(lineage.standIn));
  if (fallback) return { rubric: fallback, versionId: null, source: "fallback", age: null };
  throw whyNone(holder, name);
}

function held({ rubric, id }: Version, source: "server" | "stale", age: number): HeldRubric {
  return { rubric, versionId: id, source, age };
}

function ageOf({ confirmedAt }: { readonly confirmedAt: number }): number {
  return Math.max(wallClock() - confirmedAt, 0);
}

function whyNone({ copy, failure, place }: Holder, name: string): VerdictError {
  if (!copy) return reworded(failure, `${failure.message} No copy of '${name}' is held.`);
  const promoted = copy.names.get(name)?.promoted;
  if (promoted && !promoted.rubric) return tooNew(name, promoted);
  return new NotPromoted(`${place.environment} of ${place.project} runs no rubric called '${name}'.`);
}
