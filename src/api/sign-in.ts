import type { RequestHandler } from "express";
import type { ApiParts } from "./parts.ts";
import type { Sessions } from "./sessions.ts";

/** Finds who is asking, for every `/v1` route: by a bearer token or, without one, by a console session. */
export function signIn({ authenticator, quotas }: ApiParts, sessions: Sessions): RequestHandler {
  return async (request, response, next) => {
    const { authorization } = request.headers;
    const inSession = authorization ? undefined : await sessions.find(request);
    const who = inSession ?? (await authenticator.authenticate(authorization));
    quotas.countCall(who.id);
    response.locals.who = who;
    next();
  };
}
