// Requests to /api/v1, and the token that they carry.

const TOKEN_KEY = 'roost.token';
/** From an address, until the server has judged it. The user may open another page before that. */
const OFFER_KEY = 'roost.offer';
const PATIENCE_SECONDS = 30;

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** It is no fault of this request's, and should pass. */
  get isOutage() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/** @param {(storage: Storage) => string | null | void} use */
function withStorage(use) {
  try {
    return use(localStorage) ?? null;
  } catch {
    return null; // The browser keeps none for this site.
  }
}

const storedToken = () => withStorage((storage) => storage.getItem(TOKEN_KEY));

let token = withStorage((storage) => storage.getItem(OFFER_KEY)) ?? storedToken();
let wasRefused = false;

addEventListener('storage', (event) => {
  if (event.key === TOKEN_KEY) token = event.newValue;
});

export const tokenWasRefused = () => wasRefused && !token;

export function forgetToken() {
  token = null;
  withStorage((storage) => storage.removeItem(TOKEN_KEY));
}

/**
 * Each start of the server has a token of its own. Only one that works is stored, so that opening an old address
 * does not cost the user the current one.
 * @param {string} sent @param {boolean} works
 */
function judgeToken(sent, works) {
  withStorage((storage) => (storage.getItem(OFFER_KEY) === sent ? storage.removeItem(OFFER_KEY) : null));
  if (sent !== token) return;
  wasRefused = !works;
  if (works) withStorage((storage) => storage.setItem(TOKEN_KEY, sent));
  else if (storedToken() === sent) forgetToken();
  else token = storedToken();
}

/** Takes the token out of the address bar, so that a link which is copied from there gives nothing away. */
export function adoptToken() {
  const address = new URL(location.href);
  const given = address.searchParams.get('token');
  if (given === null) return;
  const offer = encodeURIComponent(given);
  if (offer) withStorage((storage) => storage.setItem(OFFER_KEY, offer));
  token = offer || token;
  address.searchParams.delete('token');
  history.replaceState(history.state, '', address);
}

/** @typedef {Record<string, string | number | null | undefined>} Parameters */

/**
 * Leaves out what is empty.
 * @param {string} path @param {Parameters} parameters
 */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query ? `${path}?${query}` : path;
}

/** @param {string} route under /api/v1 @param {'GET' | 'POST'} [method] @returns {Promise<any>} */
export async function request(route, method = 'GET') {
  const sent = token;
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_SECONDS * 1000);
  const response = await fetch(`/api/v1${route}`, {
    method,
    headers: sent ? {'X-Roost-Token': sent} : {},
    signal: patience.signal,
  }).catch(() => {
    throw new ApiError(0, 'roost web does not answer');
  });
  const answer = await response.json().catch(() => null);

  if (sent && answer?.has_token) judgeToken(sent, true);
  if (sent && (response.status === 401 || answer?.has_token === false)) {
    judgeToken(sent, false);
    if (method === 'GET') return request(route);
  }
  if (response.ok && answer) return answer;
  if (response.ok) throw new ApiError(0, 'roost web broke off its answer');
  throw new ApiError(response.status, answer?.error ?? `the server answered with status ${response.status}`);
}
