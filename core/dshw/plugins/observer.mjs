// Shows what the harness keeps to itself about the plugin in `folder`: where it threw, and what it logged.
// The probe imports this. A dev profile loads a copy as a plugin, so it imports nothing of ours.
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { format } from 'node:util'

export const name = 'dshw-observer'

// The harness turns an error from a listener of one of these into a message.
const WATERFALLS = ['tools/pre-execute', 'tools/execute', 'tools/post-execute', 'agent/pre-step', 'agent/request']
const HARNESS_ROW = /^(?:@deepseek-ai\/|cordis:)/
const FRAME = /^\s+at /
const EVERY_LEVEL = { default: 3 }

export function apply(ctx, { folder }) {
  observe(ctx, folder, ({ text }) => console.error(text))
  ctx.on('hmr/reload', () => console.error(`Reloaded ${folder}`))
  // A save that does not load leaves the old code running, which the harness says only to its logger, and twice.
  let last
  ctx.logger.exporter({
    levels: EVERY_LEVEL,
    export({ name, type, args: [said] }) {
      if (name !== 'hmr' || type === 'info' || !(said instanceof Error) || said === last) return
      console.error(`Not reloaded: ${stackOf((last = said), folder)?.text ?? said}`)
    },
  })
}

// Prints what the plugin logs, and calls `report` with the stack of each error that passes through its code.
export function observe(ctx, folder, report) {
  Error.stackTraceLimit = Math.max(Error.stackTraceLimit, 50)
  const seen = new WeakSet()

  function note(error) {
    const stack = !seen.has(error) && stackOf(error, folder)
    if (!stack) return
    seen.add(error)
    report(stack)
  }

  function rethrow(error) {
    note(error)
    throw error
  }

  // `then` may replace what the method returns.
  function watch(holder, method, then = result => result) {
    const original = holder?.[method]
    if (typeof original !== 'function' || seen.has(original)) return
    function watched(...args) {
      try {
        const result = original.apply(this, args)
        return result instanceof Promise ? result.then(then, rethrow) : then(result)
      } catch (error) {
        return rethrow(error)
      }
    }
    seen.add(watched)
    Reflect.set(holder, method, watched)
  }

  function withStreamWatched(call) {
    async function* stream(request) {
      try {
        yield* call.stream(request)
      } catch (error) {
        rethrow(error)
      }
    }
    return { ...call, stream }
  }

  async function outermost(...args) {
    try {
      return await args.at(-1)()
    } catch (error) {
      return rethrow(error)
    }
  }

  // A plugin may put a listener in front at any time, so ours are put first again at each turn.
  let listeners = []
  ctx.on('session/event', (_, { type }) => {
    if (type !== 'turn/start') return
    listeners.forEach(remove => remove())
    listeners = WATERFALLS.map(event => ctx.on(event, outermost, { prepend: true }))
  })
  ctx.on('tools/execute', (exec, next) => {
    const tool = ctx.get('tools').get(exec.name, exec.agent)
    watch(tool, 'execute')
    watch(tool?.output, 'render')
    return next()
  }, { prepend: true })
  ctx.on('agent/request', async (_, next) => {
    const route = await next()
    watch(ctx.get('llm').adapters?.get(route.provider)?.adapter, 'prepareCall', withStreamWatched)
    return route
  }, { prepend: true })
  ctx.on('agent/error', ({ error }) => note(error))

  function logged({ name, type, args, fiber }) {
    const entry = fiber?.deref()?.entry
    if (entry && !HARNESS_ROW.test(entry.options.name)) {
      console.error(`[${type}] ${format(...args.map(each => stackOf(each, folder)?.text ?? each))}`)
    } else if (name !== 'hmr') args.forEach(note)
  }
  ctx.logger.buffer.forEach(logged)
  ctx.logger.exporter({ levels: EVERY_LEVEL, export: logged })
}

// An error's `text`, with its causes and the frames in the folder, and the place `at` which it was thrown.
// It has none if it never passed through the folder.
export function stackOf(error, folder) {
  if (!folder || !(error instanceof Error)) return undefined
  const inside = path.join(folder, path.sep)
  const lines = withCauses(error).replace(/file:\/\/\/\S+(?=:\d+:\d+)/g, url => fileURLToPath(url)).split('\n')
  const own = lines.filter(line => FRAME.test(line) && line.includes(inside))
  if (!own.length) return undefined
  const thrownAt = own.find(line => !line.includes(`${inside}node_modules`)) ?? own[0]
  return {
    text: lines.filter(line => !FRAME.test(line) || own.includes(line)).join('\n').replaceAll(inside, '').toWellFormed(),
    at: thrownAt.slice(thrownAt.indexOf(inside) + inside.length).replace(/:\d+\)?$/, ''),
  }
}

function withCauses(error, depth = 0) {
  const cause = error?.cause && depth < 5 ? `\nCaused by: ${withCauses(error.cause, depth + 1)}` : ''
  return `${error?.stack ?? format(error)}${cause}`
}
