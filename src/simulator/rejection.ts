export type RejectionKind =
  | 'invalid_request'
  | 'bad_key'
  | 'unknown_model'
  | 'out_of_credit'
  | 'context_length'
  | 'too_large'
  | 'rate_limit'
  | 'overloaded'
  | 'server_error';

/** Thrown for a request that the real service would reject. Each protocol formats it as its own error response. */
export class Rejection extends Error {
  constructor(
    readonly kind: RejectionKind,
    message: string,
    readonly detail: { param?: string; code?: string; retryAfterMs?: number } = {},
  ) {
    super(message);
  }
}

export function rejectRequest(message: string, detail?: Rejection['detail']): Rejection {
  return new Rejection('invalid_request', message, detail);
}

export function rejectParameter(param: string, problem: string, code?: string): Rejection {
  return rejectRequest(`${param}: ${problem}`, { param, code });
}

/** Any missing resource uses the kind `unknown_model`, because that is the one with status 404. */
export function rejectNotFound(resource: string): Rejection {
  return new Rejection('unknown_model', `There is no ${resource}.`, { code: 'not_found' });
}
