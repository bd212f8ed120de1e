/**
 * What a service holds. When to ask again is up to a `Keeper`.
 *
 * Invariants:
 * - Only a verified snapshot replaces the held one. No failure removes it.
 * - None of its promises rejects: whatever goes wrong is one failed attempt, or a fault to report.
 */

import { Unreachable, asVerdictError, type VerdictError } from "../errors.js";
import type { Reply } from "../http/reply.js";
import type { CheckedOptions } from "../options.js";
import { tooNew } from "../rubric/version.js";
import { wallClock } from "../time.js";
import { SnapshotCache } from "./cache.js";
import { isStale, readable, settle, type Copy } from "./copy.js";
import { News } from "./news.js";
import { fetchSnapshot, type Patience, type Place } from "./route.js";

/** Keeps a holder's copy fresh. */
export interface Keeper {
  /** The age past which a confirmed copy is stale all the same. */
  readonly maxAge: number;
  /** Asks the server if it is time to, and resolves when this caller has waited enough. */
  keepFresh(): Promise<void>;
  /** Stops any work in the background, until the next use. */
  stop(): void;
}

export class Holder {
  copy: Copy | undefined;
  /** Whether the last attempt confirmed the copy. */
  isConfirmed = false;
  failure: VerdictError = new Unreachable("The server has not answered yet.");

  readonly #isLive: boolean;
  readonly #cache: SnapshotCache;
  readonly #news: News;
  #restoring: Promise<void> | undefined;
  #saving = Promise.resolve();
  #unsaved: Copy | undefined;
  readonly #lastReported: { attempt?: string; save?: string } = {};

  constructor(
    readonly place: Place,
    options: CheckedOptions,
  ) {
    this.#isLive = options.live;
    this.#cache = new SnapshotCache(options.cacheDir, place);
    this.#news = new News(`${place.environment} of ${place.project}`, options);
  }

  /** Takes up the copy on disk, once. It comes before any attempt, which must know the revision held. */
  restore(): Promise<void> {
    return (this.#restoring ??= this.#cache.load().then(
      (copy) => copy && this.#hold(copy),
      (error: unknown) => this.#news.tell(asVerdictError(error)),
    ));
  }

  /** One try at the server. One that was aborted changes nothing, so it cannot undo its successor's work. */
  async attempt(patience: Patience): Promise<void> {
    try {
      const reply = await fetchSnapshot(this.place, this.copy, patience);
      if (!patience.signal?.aborted) this.#accept(reply);
    } catch (error) {
      if (patience.signal?.aborted) return;
      this.isConfirmed = false;
      this.failure = asVerdictError(error);
      this.#report("attempt", this.failure);
    }
  }

  /** Apart from `attempt`, so that a slow disk keeps a change from no caller. Saves never overtake each other. */
  save(): Promise<void> {
    return (this.#saving = this.#saving.then(async () => {
      const copy = this.#unsaved;
      this.#unsaved = undefined;
      if (!copy) return;
      try {
        await this.#cache.save(copy);
        delete this.#lastReported.save;
      } catch (error) {
        this.#report("save", asVerdictError(error));
      }
    }));
  }

  #accept(reply: Reply): void {
    const copy = settle(reply, this.copy, wallClock());
    this.#hold(copy);
    this.#unsaved = copy;
    if (isStale(reply)) {
      const message = `${reply.address.url} has lost its database, and answers from memory.`;
      throw new Unreachable(message, { code: "server_stale" });
    }
    this.isConfirmed = true;
    delete this.#lastReported.attempt;
  }

  #hold(copy: Copy): void {
    const before = this.copy?.names;
    this.copy = copy;
    if (before === copy.names) return;
    for (const [name, { promoted }] of copy.names) {
      if (!promoted.rubric && promoted.id !== before?.get(name)?.promoted.id) this.#news.tell(tooNew(name, promoted));
    }
    if (!before) return;
    for (const name of new Set([...before.keys(), ...copy.names.keys()])) {
      const fromVersionId = readable(before.get(name))?.id ?? null;
      const toVersionId = readable(copy.names.get(name))?.id ?? null;
      if (fromVersionId !== toVersionId) this.#news.tell({ name, fromVersionId, toVersionId });
    }
  }

  /** A follower tries again every few seconds, and would flood the log with a fault that repeats. */
  #report(step: "attempt" | "save", error: VerdictError): void {
    // By its code for a save, whose message names a temporary file.
    const fault = step === "save" ? error.code : error.message;
    if (this.#isLive && this.#lastReported[step] === fault) return;
    this.#lastReported[step] = fault;
    this.#news.tell(error);
  }
}
