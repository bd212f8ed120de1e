import { setTimeout as sleep } from "node:timers/promises";

import type { CheckedOptions } from "../options.js";
import { steadyClock, waitUpTo } from "../time.js";
import type { Holder, Keeper } from "./holder.js";
import { Pace, longestSilence } from "./pace.js";

/** `live`: keeps one waiting request open. Only a caller who waits for it keeps the process alive. */
export class Follower implements Keeper {
  // A follower that is blocked, or frozen with its process, cannot say that it has fallen behind.
  readonly maxAge: number;
  #following: AbortController | undefined;
  #firstAttempt: Promise<void> | undefined;

  /** It is in `running` while it follows, so that its owner can stop it without keeping every environment. */
  constructor(
    private readonly holder: Holder,
    private readonly options: CheckedOptions,
    private readonly running: Set<Keeper>,
  ) {
    this.maxAge = longestSilence(options);
  }

  /** Whoever starts it waits for its first attempt. Others wait only if there is no copy to give. */
  async keepFresh(): Promise<void> {
    // Before any `await`, so that a `close()` which follows this call finds something to stop.
    if (!this.#following) return this.#start();
    await this.holder.restore();
    if (!this.holder.copy) await this.#firstAttempt;
  }

  stop(): void {
    this.#following?.abort();
    this.#following = undefined;
    this.holder.isConfirmed = false;
    this.running.delete(this);
  }

  #start(): Promise<void> {
    const { signal } = (this.#following = new AbortController());
    this.running.add(this);
    return (this.#firstAttempt = new Promise((resolve) => void this.#follow(signal, resolve)));
  }

  async #follow(signal: AbortSignal, onAttempt: () => void): Promise<void> {
    const { holder, options } = this;
    const pace = new Pace(options);
    await holder.restore();
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const [before, askedAt] = [holder.copy, steadyClock()];
      await holder.attempt({ timeout: options.timeout, wait: pace.wait, isBackground: !isFirst, signal });
      const seconds = steadyClock() - askedAt;
      const pause = pace.pauseAfter({
        seconds,
        canWait: holder.isConfirmed && holder.copy?.etag !== undefined,
        hasMoved: before !== undefined && before.revision !== holder.copy?.revision,
      });
      const saving = holder.save();
      if (isFirst) await waitUpTo(options.timeout - seconds, saving);
      onAttempt();
      // It rejects only when the signal is aborted, which ends the loop.
      if (pause) await sleep(pause * 1000, undefined, { ref: false, signal }).catch(() => undefined);
    }
    onAttempt();
  }
}
