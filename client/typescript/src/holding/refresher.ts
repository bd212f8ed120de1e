import type { CheckedOptions } from "../options.js";
import { steadyClock, waitUpTo } from "../time.js";
import type { Holder, Keeper } from "./holder.js";

/** Asks the server on a caller's time: one request at once, and none within `refresh` seconds of the last. */
export class Refresher implements Keeper {
  readonly maxAge = Infinity;
  #nextAttempt = -Infinity;
  #inFlight: Promise<void> | undefined;

  constructor(
    private readonly holder: Holder,
    private readonly options: CheckedOptions,
  ) {}

  async keepFresh(): Promise<void> {
    const { holder, options } = this;
    await holder.restore();
    if (this.#inFlight) {
      // With a copy to give, nobody waits for another caller's attempt.
      if (!holder.copy) await this.#inFlight;
    } else if (steadyClock() >= this.#nextAttempt) {
      const deadline = steadyClock() + options.timeout;
      await (this.#inFlight = this.#attempt());
      // The process may be ended or frozen as soon as this caller is done.
      await waitUpTo(deadline - steadyClock(), holder.save());
    }
  }

  stop(): void {
    // It does nothing in the background.
  }

  async #attempt(): Promise<void> {
    await this.holder.attempt({ timeout: this.options.timeout });
    this.#nextAttempt = steadyClock() + this.options.refresh;
    this.#inFlight = undefined;
  }
}
