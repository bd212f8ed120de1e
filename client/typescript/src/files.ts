/** Reading and replacing files. */

import { randomBytes } from "node:crypto";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";

/** Undefined if there is no such file. */
export async function readText(path: string, maxBytes: number): Promise<string | undefined> {
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
  });
  if (!file) return undefined;
  try {
    if ((await file.stat()).size > maxBytes) throw new RangeError(`it is larger than ${maxBytes / 1e6} MB`);
    return await file.readFile("utf8");
  } finally {
    await file.close();
  }
}

/** A reader sees the old content or the new, even after a crash. Only the owner may read it. */
export async function replaceFile(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const temporary = join(dirname(path), `.${randomBytes(8).toString("hex")}.tmp`);
  try {
    const file = await open(temporary, "wx", 0o600);
    try {
      await file.writeFile(text);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}
