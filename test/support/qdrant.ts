import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function valuesAt(payload, key) {
  const steps = key.match(/("[^"]*"|[^.[]+)|\[\]/g).map((step) => step.replaceAll('"', ''));
  const step = (values, name) =>
    name === '[]' ? values.filter(Array.isArray).flat() : values.map((value) => value?.[name]);
  return steps
    .reduce(step, [payload])
    .flat()
    .filter((value) => value !== undefined && value !== null);
}

function matches(point, test) {
  if (test.has_id) return test.has_id.includes(point.id);
  if (test.is_empty) return valuesAt(point.payload, test.is_empty.key).length === 0;
  if (test.match)
    return valuesAt(point.payload, test.key).some((value) => (test.match.any ?? [test.match.value]).includes(value));
  if (test.range) {
    const { gt = -Infinity, gte = -Infinity, lt = Infinity, lte = Infinity } = test.range;
    return valuesAt(point.payload, test.key).some(
      (value) => typeof value === 'number' && value > gt && value >= gte && value < lt && value <= lte,
    );
  }
  const holds = (part) => matches(point, part);
  return (
    (test.must ?? []).every(holds) && !test.must_not?.some(holds) && (!test.should?.length || test.should.some(holds))
  );
}

function checkSize({ vectors }, vector) {
  if (vector && vector.length !== vectors.dense?.size)
    throw new Refusal(
      400,
      `Wrong input: Vector dimension error: expected dim: ${vectors.dense?.size}, got ${vector.length}`,
    );
}

function scorer(collection, { using, query }) {
  if (!query) return () => 0;
  if (using === 'dense') {
    checkSize(collection, query);
    const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);
    return ({ dense }) => dot(dense, query) / Math.sqrt(dot(dense, dense) * dot(query, query));
  }
  const all = [...collection.points.values()];
  const rarity = query.indices.map((index) => {
    const holders = all.filter(({ vector }) => vector.bm25.indices.includes(index)).length;
    return Math.log(1 + (all.length - holders + 0.5) / (holders + 0.5));
  });
  return ({ bm25 }) =>
    query.indices.reduce((sum, index, at) => sum + rarity[at] * (bm25.values[bm25.indices.indexOf(index)] ?? 0), 0) ||
    undefined;
}

const shown = ({ id, payload }, wanted) => ({ id, ...(wanted && { payload }) });
const done = { operation_id: 1, status: 'completed' };

const routes = {
  'GET ': ({ vectors, metadata }) => ({ config: { params: { vectors }, metadata } }),
  'PUT /index': () => done,
  'PUT /points': (collection, { points }) => {
    for (const point of points) {
      if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(point.id))
        throw new Refusal(400, `${point.id} is not a valid point ID`);
      checkSize(collection, point.vector.dense);
      collection.points.set(point.id, point);
    }
    return done;
  },
  'POST /points': ({ points }, { ids, with_payload }) =>
    ids.filter((id) => points.has(id)).map((id) => shown(points.get(id), with_payload)),
  'POST /points/delete': ({ points }, { filter }) => {
    for (const point of points.values()) if (matches(point, filter)) points.delete(point.id);
    return done;
  },
  'POST /points/scroll': ({ points }, { offset = '', limit, with_payload }) => {
    const ids = [...points.keys()].sort().filter((id) => id >= offset);
    return {
      points: ids.slice(0, limit).map((id) => shown(points.get(id), with_payload)),
      next_page_offset: ids[limit] ?? null,
    };
  },
  'POST /points/query/batch': (collection, { searches }) =>
    searches.map((search) => {
      const scoreOf = scorer(collection, search);
      const points = [...collection.points.values()]
        .filter((point) => matches(point, search.filter ?? {}))
        .map((point) => ({ ...shown(point, search.with_payload), version: 1, score: scoreOf(point.vector) }))
        .filter(({ score }) => score !== undefined);
      return { points: points.sort((a, b) => b.score - a.score).slice(0, search.limit ?? 10) };
    }),
};

/** Stands in for the few parts of Qdrant's REST API that Rowmill uses. `script.fault` may stall or reset a request. */
export async function startQdrant() {
  const collections = new Map();
  const [traffic, script] = [[], {}];

  function answer(method, name, rest, body) {
    const route = `${method} ${rest}`;
    if (route === 'GET /exists') return { exists: collections.has(name) };
    if (route === 'DELETE ') return collections.delete(name);
    if (route === 'PUT ' && collections.has(name)) throw new Refusal(409, `Collection \`${name}\` already exists!`);
    if (route === 'PUT ') return Boolean(collections.set(name, { ...body, points: new Map() }));
    if (!collections.has(name)) throw new Refusal(404, `Not found: Collection \`${name}\` doesn't exist!`);
    return routes[route](collections.get(name), body);
  }

  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const [, name, rest] = /^\/collections\/([^/?]+)([^?]*)/.exec(request.url);
    const call = {
      method: request.method,
      path: rest,
      body: text ? JSON.parse(text) : undefined,
      key: request.headers['api-key'],
    };
    traffic.push(call);
    const fault = script.fault?.(call);
    if (fault) return fault === 'reset' && request.socket.resetAndDestroy();
    response.setHeader('content-type', 'application/json');
    try {
      call.result = answer(call.method, name, rest, call.body);
      response.end(JSON.stringify({ result: call.result, status: 'ok', time: 0 }));
    } catch (error) {
      response.writeHead(error.status ?? 500).end(JSON.stringify({ status: { error: error.message }, time: 0 }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, traffic, script, collections };
}
