import type { paths } from "../generated/registry.js";
import type { Address } from "../http/address.js";
import type { Reply } from "../http/reply.js";
import { send, type Request } from "../http/send.js";
import type { Copy } from "./copy.js";

const SNAPSHOT = "/v1/projects/{project}/environments/{environment}/snapshot" satisfies keyof paths;

type Query = paths[typeof SNAPSHOT]["get"]["parameters"]["query"];

/** The registry, and the org that its key belongs to. */
export interface Registry {
  readonly address: Address;
  readonly org: string;
}

/** One environment in a registry. */
export interface Place extends Registry {
  readonly project: string;
  readonly environment: string;
}

export type Patience = Pick<Request, "timeout" | "wait" | "isBackground" | "signal">;

/** This is the only request that the registry is ever sent. */
export function fetchSnapshot(place: Place, held: Copy | undefined, patience: Patience): Promise<Reply> {
  // With the revision, a replica that is behind it asks its database before it answers.
  const query = {
    ...(patience.wait && { wait: patience.wait }),
    ...(held && { revision: held.revision }),
  } satisfies Query;
  return send(place.address, {
    method: "GET",
    path: SNAPSHOT.replace("{project}", place.project).replace("{environment}", place.environment),
    query,
    headers: held?.etag ? { "if-none-match": held.etag } : {},
    ...patience,
  });
}
