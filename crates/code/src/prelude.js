// Runs once in each session. It gives scripts their globals, and returns the controls to Rust.
((call, timer, log, now, members) => {
  // A script may declare variables of these names.
  const { Array, Error, Map, Number, Proxy, Reflect, Set, String } = globalThis;
  const { parse, stringify } = JSON;
  const pending = new Map();
  let nextId = 0;
  let seed = 0;
  let main = null;

  const plain = (_, value) =>
    typeof value === "bigint" ? String(value)
    : value instanceof Map ? Object.fromEntries(value)
    : value instanceof Set ? [...value]
    : value instanceof Error ? String(value)
    : value instanceof Promise ? "[Promise: await it]"
    : value;
  const show = (value) => {
    if (typeof value !== "object" || value instanceof Error) return String(value).toWellFormed();
    try {
      return stringify(value, plain);
    } catch (error) {
      return `[a value that is not JSON: ${error.message}]`;
    }
  };

  const namespace = (path) =>
    new Proxy(() => {}, {
      get: (_, name) =>
        typeof name === "symbol" || name === "then" ? undefined
        : name === "toJSON" || name === "toString" ? () => `[${["tools", ...path].join(".")}]`
        : namespace([...path, name]),
      has: (_, name) => members(path).includes(name),
      ownKeys: () => members(path),
      getOwnPropertyDescriptor: (_, name) => ({ value: namespace([...path, name]), enumerable: true, configurable: true }),
      apply(_, __, [input]) {
        // Made now, so that its stack has the line of the call.
        const error = new Error();
        const json = stringify(input ?? {}) ?? "null";
        const id = nextId++;
        call(id, path, json);
        return new Promise((resolve, reject) =>
          pending.set(id, (ok, text) => (ok ? resolve(parse(text)) : reject(Object.assign(error, { name: "ToolError", message: text })))),
        );
      },
    });

  const write = (...values) => log(values.map(show).join(" "));
  const RealDate = Date;
  const clone = (value) =>
    typeof value !== "object" || value === null ? value
    : value instanceof RealDate ? new RealDate(value)
    : value instanceof Map ? new Map(clone([...value]))
    : value instanceof Set ? new Set(clone([...value]))
    : Array.isArray(value) ? value.map(clone)
    : Object.fromEntries(clone(Object.entries(value)));
  const globals = {
    tools: namespace([]),
    console: Object.fromEntries(["log", "info", "warn", "error", "debug", "table", "dir"].map((name) => [name, write])),
    performance: { now },
    Date: new Proxy(RealDate, {
      apply: () => String(new RealDate(now())),
      construct: (_, values, target) => Reflect.construct(RealDate, values.length ? values : [now()], target),
    }),
    setTimeout(callback, delay, ...values) {
      const id = nextId++;
      timer(id, Number(delay) || 0);
      pending.set(id, () => callback(...values));
      return id + 1;
    },
    clearTimeout: (handle) => void pending.delete(handle - 1),
    structuredClone: clone,
  };
  for (const [name, value] of Object.entries(globals)) Object.defineProperty(globalThis, name, { value, writable: false });
  RealDate.now = now;
  RealDate.prototype.constructor = globals.Date;
  // mulberry32
  Math.random = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  // These would show when garbage is collected, which a replay cannot repeat.
  delete globalThis.WeakRef;
  delete globalThis.FinalizationRegistry;

  const describe = (error) => [show(error), String(error?.stack ?? "")];
  return {
    describe,
    start(program, newSeed) {
      pending.clear();
      [nextId, seed, main] = [0, newSeed, null];
      program()
        .then((value) => (main = value === undefined ? ["returned"] : ["returned", show(value)]))
        .catch((error) => (main = ["threw", ...describe(error)]));
    },
    resume(id, ok, text) {
      const settle = pending.get(id);
      pending.delete(id);
      settle?.(ok, text);
    },
    outcome: () => main ?? [],
  };
})
