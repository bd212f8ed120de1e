import { VerdictError, messageOf } from "../errors.js";
import type { Change, CheckedOptions } from "../options.js";

/** What an environment has to tell its owner. A callback cannot break the call that ran it. */
export class News {
  constructor(
    private readonly about: string,
    private readonly callbacks: Pick<CheckedOptions, "onError" | "onChange">,
  ) {}

  /** Callbacks run just after the current step, so that one which uses the environment finds it in order. */
  tell(item: VerdictError | Change): void {
    Promise.resolve()
      .then(() => this.deliver(item))
      .catch((error: unknown) => warn(`${this.about}: a callback failed: ${messageOf(error)}`, "callback_failed"));
  }

  private deliver(item: VerdictError | Change): unknown {
    const { onError, onChange } = this.callbacks;
    if (!(item instanceof VerdictError)) return onChange?.(item);
    return onError ? onError(item) : warn(`${this.about}: ${item.message}`, item.code);
  }
}

export function warn(message: string, code: string): void {
  process.emitWarning(message, { type: "VerdictWarning", code });
}
