// Turns what the user gave as a PostgreSQL URL into a URL that may be stored and shown, and a password that may not.
import { type Environment, readVariable } from '../../util/environment.js';
import { RowmillError } from '../../util/errors.js';

/** A server, a database and a role. */
export interface DatabaseAddress {
  /** It holds no secret, and leads to the same database whatever the `PG*` variables say later. */
  url: string;
  password?: string;
}

/** Stands in for the host of `postgres://user@/db`, which `URL` refuses. */
const NO_HOST = 'no-host.invalid';

/** The variable that gives each parameter of the URL its default. */
const parameterVariables = {
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  connect_timeout: 'PGCONNECT_TIMEOUT',
};

/** SQLAlchemy adds its driver to the scheme, as in `postgresql+psycopg://`. */
export function isDatabaseUrl(name: string | undefined): name is `postgres${string}` {
  return name !== undefined && /^postgres(ql)?(\+\w+)?:\/\//i.test(name);
}

/** Takes the password out of each database URL in a message, which may quote a URL that was given in the wrong place. */
export function removePasswords(message: string): string {
  return message.replace(/(postgres|mysql|mariadb|mssql|mongodb|redis)[\w+]*:\/\S+/gi, (url) =>
    url.replace(/^([^/]*\/+[^:@]*):.*@/, '$1@').replace(/([?&]password=)[^&]*/, '$1…'),
  );
}

/** Fills in what the URL leaves out from the `PG*` variables, and takes the password out of it. */
export function resolveDatabase(given: string, env: Environment): DatabaseAddress {
  try {
    return splitUrl(new URL(given.replace(/@(?=[/?]|$)/, `@${NO_HOST}`)), env);
  } catch {
    // Neither the URL nor the parser's error is passed on, since both hold the password.
    throw new RowmillError(
      'bad_argument',
      'The PostgreSQL URL is not valid. Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of @ / ? # % in the password percent-encoded, or give the password in PGPASSWORD.',
    );
  }
}

function splitUrl(url: URL, env: Environment): DatabaseAddress {
  // An unescaped / or ? in a password ends the host early, and would leave the rest of the password in the URL.
  if (url.hash || `${url.pathname}${url.search}`.includes('@')) throw new URIError();
  const parameters = url.searchParams;

  function take(parameter: string, inUrl: string, variable: string): string | undefined {
    const value = parameters.get(parameter) || decodeURIComponent(inUrl) || readVariable(env, variable);
    parameters.delete(parameter);
    return value;
  }

  const host = take('host', url.hostname.replace(NO_HOST, '').replace(/^\[(.*)\]$/, '$1'), 'PGHOST') ?? 'localhost';
  const port = take('port', url.port, 'PGPORT') ?? '5432';
  const user = take('user', url.username, 'PGUSER');
  const password = take('password', url.password, 'PGPASSWORD');
  const database = take('dbname', url.pathname.slice(1), 'PGDATABASE') ?? '';
  parameters.delete('sslpassword');
  for (const [parameter, variable] of Object.entries(parameterVariables)) {
    const value = readVariable(env, variable);
    if (value && !parameters.has(parameter)) parameters.set(parameter, value);
  }

  const role = user ? `${encodeURIComponent(user)}@` : '';
  const server = `${host.includes(':') ? `[${host}]` : encodeURIComponent(host)}:${port}`;
  return { url: new URL(`postgres://${role}${server}/${encodeURI(database)}${url.search}`).href, password };
}

/** What receipts call a table or a query, as in `postgres://app@db:5432/shop#products`. */
export function describeTable(databaseUrl: string, table: string): string {
  return `${databaseUrl.replace(/\?.*/, '')}#${table}`;
}
