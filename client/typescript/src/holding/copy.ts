/**
 * What a service should hold after a reply. There is no I/O here.
 *
 * Invariants:
 * - Nothing is used, or cached, before its hash has been checked. One mismatch rejects the whole snapshot.
 * - A version that this client cannot read holds back its own name, and no other.
 * - A server without its database can move a copy forwards, but never backwards, and confirms nothing.
 */

import { NotFound } from "../errors.js";
import type { components } from "../generated/registry.js";
import { definitions } from "../generated/registry.schemas.js";
import type { Reply } from "../http/reply.js";
import { verify, type TooNew, type Version } from "../rubric/version.js";

type Snapshot = components["schemas"]["Snapshot"];

/** The version promoted under a name. */
export interface Lineage {
  readonly promoted: Version | TooNew;
  /** While that is too new: the one held before, and when the server last vouched for it. */
  readonly standIn?: { readonly version: Version; readonly confirmedAt: number } | undefined;
}

/** A verified snapshot. */
export interface Copy {
  readonly revision: number;
  readonly names: ReadonlyMap<string, Lineage>;
  readonly etag: string | undefined;
  /** When the server last vouched for it, in seconds since the epoch. */
  readonly confirmedAt: number;
}

export function isStale(reply: Reply): boolean {
  return "verdict-stale" in reply.headers;
}

/** Throws if the reply is no reason to change or confirm what is held. */
export function settle(reply: Reply, held: Copy | undefined, now: number): Copy {
  const stale = isStale(reply);
  const confirmedAt = held && stale ? held.confirmedAt : now;
  if (held?.etag && reply.status === 304) return { ...held, confirmedAt };

  const refusal = reply.refusal();
  if (refusal instanceof NotFound && refusal.code === "environment_deleted" && !stale) {
    // The revision stays, so that a stale replica cannot bring the names back.
    return { revision: held?.revision ?? 0, names: new Map(), etag: undefined, confirmedAt };
  }
  if (refusal) throw refusal;

  const { revision, rubrics } = reply.decode<Snapshot>({ ref: "Snapshot" }, definitions);
  if (held && stale && revision <= held.revision) return held;
  const names = new Map<string, Lineage>();
  for (const [name, { versionId, rubric }] of Object.entries(rubrics)) {
    const old = held?.names.get(name);
    const promoted = verify(versionId, rubric, old?.promoted);
    names.set(name, held && old ? succeed(old, promoted, held.confirmedAt) : { promoted });
  }
  return { revision, names, etag: usableEtag(reply.headers.etag), confirmedAt };
}

/** What a caller is given under the name. */
export function readable(lineage: Lineage | undefined): Version | undefined {
  return lineage?.promoted.rubric ? lineage.promoted : lineage?.standIn?.version;
}

/** The tag goes back in a header, so one that could not is dropped. */
export function usableEtag(etag: string | undefined): string | undefined {
  return etag && /^[\x20-\x7e]+$/.test(etag) && etag === etag.trim() ? etag : undefined;
}

function succeed(old: Lineage, promoted: Version | TooNew, confirmedAt: number): Lineage {
  if (promoted.rubric) return { promoted };
  return { promoted, standIn: old.promoted.rubric ? { version: old.promoted, confirmedAt } : old.standIn };
}
