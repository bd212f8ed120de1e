import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

/** Stops both of the SDK's clocks. They then move only with `seconds`. */
export function stoppedClock(t: TestContext): { seconds: number } {
  const [clock, start] = [{ seconds: 0 }, Math.ceil(Date.now() / 1000)];
  t.mock.method(performance, "now", () => clock.seconds * 1000);
  t.mock.method(Date, "now", () => (start + clock.seconds) * 1000);
  return clock;
}

export async function eventually(condition: () => unknown): Promise<void> {
  for (let tries = 0; !(await condition()); tries++) {
    if (tries === 6000) throw new Error(`This never came true: ${condition}`);
    await sleep(10);
  }
}

/** A promise that the test resolves. */
export function gate(): { opened: Promise<void>; open: () => void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}
