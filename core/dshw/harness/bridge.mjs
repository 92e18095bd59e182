// The bridge between DeepSeek Harness and dshw. `dshw attach` writes this file, and `dshw detach` removes it.
//
// It forwards model calls and tool calls to one Python worker, as JSON lines, and decides nothing.
// Whatever the worker does, nothing here may throw into the harness, leave a promise rejected, or wait for ever.
import { spawn } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { createInterface } from 'node:readline'

export const name = 'dshw-bridge'
export const inject = ['tools', 'systemPrompt']

const BEAT_MS = 1000
const BEATS_MISSED = 8 // counted and not timed, so that a machine waking from sleep kills nothing
const RESTART_MS = [100, 500, 2000, 5000, 15000, 30000]
const STEADY_BEATS = 60 // after which a worker's earlier failures are forgotten
const FIRST_ANSWER_MS = 5000
const LAST_ANSWER_MS = 3000
const BATCH_MS = 30
const MARK = '\x1e' // starts each of the worker's messages; all else that it prints is ignored
const SLOTS = 32
const GUIDANCE_ORDER = 3050 // after the sections of the harness's own tools
const STATUS_BYTES = 2048

// What the worker may ask of the harness while it serves a tool call. Each gets that call's `exec`, and a
// `signal` that aborts when the call ends.
const callbacks = {
  async approve({ ctx, exec, signal, holdDeadline }, { reason }) {
    const request = { agent: exec.agent, toolName: exec.name, callId: exec.callId, reason, signal }
    return (await holdDeadline(ctx.get('approval')?.request(request))) ?? 'unavailable'
  },
  // The attachments of each message, oldest first.
  pastedImages({ exec }) {
    const images = ({ content }) => [content].flat().filter(block => block?.type === 'image')
    return (exec.agent?.session.deriveMessages() ?? []).map(message => images(message).map(block => block.attachment))
  },
  async readImage({ ctx, signal }, { attachment }) {
    return Buffer.from((await ctx.get('attachments').readImage(attachment, signal)).data).toString('base64')
  },
  route({ exec }) {
    const { provider, model } = exec.agent.session.requestHeader().config
    return { provider, model }
  },
  // One question to the session's model, outside its history. Gives the chunks that are not deltas.
  async chat(scope, { text, options }) {
    const content = [{ type: 'text', text }]
    const messages = [{ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'workbench' } }]
    const request = { ...options, ...callbacks.route(scope), messages, signal: scope.signal }
    const chunks = []
    for await (const chunk of scope.ctx.get('llm').stream(request)) {
      if (!chunk.type.endsWith('-delta')) chunks.push(chunk)
    }
    return chunks
  },
}

export async function apply(ctx, config) {
  const status = new Status(config)
  const worker = new Worker(ctx, config, status)
  const tools = new Tools(ctx, worker)
  const capture = new Capture(ctx, worker, status)
  const configured = new Promise(resolve => {
    setTimeout(resolve, FIRST_ANSWER_MS).unref()
    worker.listeners = {
      configure(settings) {
        capture.configure(settings.capture)
        tools.configure(settings.tools)
        resolve()
      },
      recorded: receipt => capture.confirm(receipt),
      down() {
        capture.writeOff()
        resolve()
      },
    }
  })
  ctx.effect(() => {
    const heart = setInterval(safely(() => (worker.beat(), status.write())), BEAT_MS).unref()
    const farewell = safely(() => (worker.flush(), status.write({ stopped: true })))
    process.on('exit', farewell)
    return async () => {
      clearInterval(heart)
      await worker.stop()
      process.off('exit', farewell)
      farewell()
    }
  })
  worker.start()
  status.write()
  await configured // tools that turned up after the first request would change its cached prefix
}

function safely(work) {
  return (...args) => {
    try {
      return work(...args)
    } catch {}
  }
}

// One small file that `dshw doctor` reads. It is overwritten in place, which still works on a full disk.
class Status {
  #folder

  constructor({ status, home }) {
    this.#folder = status
    Object.assign(this, { home, pid: process.pid, started_ms: Date.now(), stopped: false, worker: null })
    Object.assign(this, { restarts: 0, calls: 0, lost: 0, unconfirmed: 0, fault: '', lost_to: '' })
  }

  lose(count) {
    this.lost += count
    if (count) this.write({ lost_to: this.fault || this.lost_to })
  }

  write(changes) {
    Object.assign(this, changes, { beat_ms: Date.now() })
    try {
      const file = path.join(this.#folder, `${this.started_ms}-${this.pid}.json`)
      fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
      const flag = fs.constants.O_WRONLY | fs.constants.O_CREAT
      fs.writeFileSync(file, JSON.stringify(this).padEnd(STATUS_BYTES), { flag, mode: 0o600 })
    } catch {}
  }
}

// The Python child: keeps it running, and carries requests both ways.
class Worker {
  listeners = {}
  #child
  #stopping = false
  #failures = 0
  #beats = 0
  #missed = 0
  #outbox = ''
  #lastId = 0
  #requests = new Map()

  constructor(ctx, config, status) {
    Object.assign(this, { ctx, config, status })
  }

  get isUp() {
    return this.#child !== undefined
  }

  start() {
    if (this.#stopping) return
    let child
    try {
      const { python, home, env } = this.config
      child = spawn(python, ['-E', '-P', '-X', 'utf8', '-m', 'dshw.harness.worker', home], {
        cwd: home, // never the workspace, whose files the agent can write
        env: { ...process.env, ...env },
        detached: process.platform !== 'win32', // so that Ctrl-C does not cut its last writes short
        windowsHide: true,
      })
      this.#child = child
      this.#beats = this.#missed = 0
      let stderr = ''
      const lastWords = () => stderr.trim().split('\n').pop()
      const drop = why => this.#child === child && this.#drop(why)
      child.on('error', error => drop(`cannot start: ${error.message}`))
      // `close` has the last words, but never comes if a grandchild holds the pipes.
      const ended = (code, signal) => drop(`ended with ${signal ?? `code ${code}`} ${lastWords()}`.trim())
      child.on('close', ended).on('exit', (...how) => setTimeout(ended, 100, ...how).unref())
      for (const pipe of child.stdio) pipe.on('error', () => {}).unref()
      child.unref()
      // Only before its first answer, when it has seen no secret.
      child.stderr.on('data', text => (stderr = this.status.worker ? '' : (stderr + text).slice(-300)))
      const receive = safely(line => this.#child === child && this.#receive(JSON.parse(line.split(MARK)[1])))
      createInterface({ input: child.stdout }).on('line', receive).on('error', () => {})
    } catch (error) {
      this.#drop(`cannot start: ${error.message}`)
    }
  }

  // End of input tells the worker to finish its writes and leave.
  async stop() {
    this.#stopping = true
    const child = this.#child
    if (!child) return
    this.beat()
    await new Promise(resolve => {
      const patience = setTimeout(resolve, LAST_ANSWER_MS)
      child.on('close', () => resolve(clearTimeout(patience))).stdin.end()
    })
    if (this.#child && this.#missed) this.#drop('stopped answering') // one that answered may take its time
  }

  beat() {
    if (!this.#child) return
    if (++this.#missed > BEATS_MISSED) return this.#drop('stopped answering')
    if (++this.#beats > STEADY_BEATS) this.#failures = 0
    this.notify('ping', {})
  }

  #drop(why) {
    this.#child?.kill('SIGKILL')
    this.#child = undefined
    this.#outbox = ''
    if (!this.#stopping) {
      const fault = `The worker ${why}`
      this.status.write({ worker: null, fault, lost_to: fault, restarts: this.status.restarts + 1 })
      setTimeout(() => this.start(), RESTART_MS[this.#failures++] ?? RESTART_MS.at(-1)).unref()
    }
    for (const request of this.#requests.values()) request.settle({ error: `dshw's worker ${why}. Try again.` })
    this.listeners.down()
  }

  #receive({ id, method, params, ...answer }) {
    if (method === 'pong' || method === 'configure') this.#missed = 0
    if (method === 'configure' && !this.status.worker) this.status.write({ worker: this.#child.pid, fault: '' })
    if (method === undefined) this.#requests.get(id)?.settle(answer)
    else if (id === undefined) this.listeners[method]?.(params)
    else this.#callBack(id, method, params)
  }

  async #callBack(id, method, params) {
    const child = this.#child
    let answer
    try {
      const result = await callbacks[method](this.#requests.get(params.request).scope, params)
      answer = JSON.stringify({ id, result: result ?? null })
    } catch (error) {
      answer = JSON.stringify({ id, error: String(error?.message ?? error) })
    }
    if (this.#child === child) this.#send(answer)
  }

  // Resolves to {result} or {error}, by its own deadline at the latest. Never rejects.
  request(method, params, { ms, exec }) {
    if (!this.#child) return Promise.resolve({ error: `dshw is not running. ${this.status.fault}` })
    if (exec.signal?.aborted) return Promise.resolve({ error: 'Cancelled.' })
    const id = ++this.#lastId
    const ended = new AbortController()
    return new Promise(resolve => {
      let deadline
      const settle = answer => {
        this.#requests.delete(id)
        clearTimeout(deadline)
        ended.abort()
        resolve(answer)
      }
      const giveUp = error => (this.notify('cancel', { id }), settle({ error }))
      const startClock = () => {
        clearTimeout(deadline)
        if (!ended.signal.aborted) deadline = setTimeout(giveUp, ms, `No answer within ${ms / 1000} s.`)
      }
      // The time that a person takes is not the tool's.
      const holdDeadline = waiting => (clearTimeout(deadline), Promise.resolve(waiting).finally(startClock))
      this.#requests.set(id, { settle, scope: { ctx: this.ctx, exec, signal: ended.signal, holdDeadline } })
      exec.signal?.addEventListener('abort', () => giveUp('Cancelled.'), { signal: ended.signal })
      startClock()
      this.#send(JSON.stringify({ id, method, params }))
    })
  }

  notify(method, params, { soon = false } = {}) {
    this.#send(JSON.stringify({ method, params }), soon)
  }

  #send(line, soon = false) {
    if (!this.#child) return
    if (soon && !this.#outbox) setTimeout(() => this.flush(), BATCH_MS).unref()
    this.#outbox += `${line}\n`
    if (!soon) this.flush()
  }

  flush() {
    if (this.#outbox && this.#child?.stdin.writable) this.#child.stdin.write(this.#outbox)
    this.#outbox = ''
  }
}

// Keeps the harness's tools equal to the worker's list. They stay while it restarts, and so does the prompt cache.
class Tools {
  #registered = new Map() // a tool's JSON -> its disposer

  constructor(ctx, worker) {
    Object.assign(this, { ctx, worker })
  }

  configure(tools) {
    const wanted = new Map(tools.map(tool => [JSON.stringify(tool), tool]))
    for (const [key, dispose] of this.#registered) {
      if (!wanted.has(key) && this.#registered.delete(key)) safely(dispose)()
    }
    for (const [key, tool] of wanted) {
      try {
        if (!this.#registered.has(key)) this.#registered.set(key, this.#register(tool))
      } catch (error) {
        this.worker.notify('refused', { name: tool.name, why: error.message })
      }
    }
  }

  #register({ name, description, parameters, timeout_ms: ms, read_only, guidance }) {
    const execute = async (args, exec) => {
      const session = exec.agent?.session
      const call = { name, arguments: args, call_id: exec.callId, session: session?.id, workspace: session?.header.cwd }
      const { result, error } = await this.worker.request('tool', call, { ms, exec })
      if (error !== undefined || result === undefined) throw new Error(error ?? 'The worker gave no result.')
      return result
    }
    const render = (_, value) => [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }]
    const output = { schema: {}, render }
    const isConcurrencySafe = () => read_only
    const unregister = this.ctx.tools.register({ name, description, parameters, output, execute, isConcurrencySafe })
    const section = { name: `tool:${name}`, order: GUIDANCE_ORDER, interpolate: false, text: guidance }
    const withdraw = guidance ? safely(() => this.ctx.systemPrompt.section(section))() : undefined
    return () => (unregister(), withdraw?.())
  }
}

// Tells the worker of each model call. A request repeats the one before it, so only the difference is sent:
// each conversation has a numbered slot, in which both sides remember its last request.
class Capture {
  #enabled = true
  #steps = new Map() // session id -> its open {turn, step}
  #slots = new Map() // conversation -> what its slot holds, least recently used first
  #serials = new WeakMap() // message -> number; a message stays the same object from call to call
  #lastSerial = 0
  #open = new Set() // the calls that the present worker has been told of

  constructor(ctx, worker, status) {
    Object.assign(this, { worker, status })
    const follow = (session, { type, data }) => {
      if (type === 'step/start') this.#steps.set(session.id, { turn: data.turn, step: data.step })
      else if (type === 'step/end') this.#steps.delete(session.id)
    }
    ctx.on('session/event', safely(follow))
    ctx.on('llm/stream', (options, next) => (this.#enabled ? this.#watch(options, next()) : next()), { prepend: true })
  }

  configure(enabled) {
    this.#enabled = enabled
    this.#slots.clear() // so that the new settings apply to whole requests
  }

  confirm({ done, lost, fault }) {
    this.status.unconfirmed -= done
    this.status.fault = fault
    this.status.lose(lost)
  }

  writeOff() {
    const lost = this.status.unconfirmed
    this.status.unconfirmed = 0
    this.status.lose(lost)
    this.#slots.clear()
    this.#open.clear()
  }

  async *#watch(options, stream) {
    const call = ++this.status.calls
    const tell = safely((method, params) => {
      if (this.#open.has(call)) this.worker.notify(method, { call, time: Date.now(), ...params })
    })
    if (this.worker.isUp) this.#begin(call, options)
    const chunks = []
    let first_token, thrown
    const sendChunks = () => chunks.length && tell('call_chunks', { chunks: chunks.splice(0), first_token })
    try {
      for await (const chunk of stream) {
        if (chunks.push(chunk) === 1) setTimeout(sendChunks, BATCH_MS).unref()
        first_token ??= chunk?.type?.endsWith?.('-delta') ? Date.now() : undefined
        yield chunk
      }
    } catch (error) {
      thrown = { message: String(error?.message ?? error), code: error?.code }
      throw error
    } finally {
      tell('call_end', { chunks: chunks.splice(0), first_token, thrown, aborted: options.signal?.aborted })
      if (this.#open.delete(call)) this.status.unconfirmed++
      else this.status.lose(1)
    }
  }

  #begin(call, { messages = [], signal, ...options }) {
    const conversation = `${options.purpose} ${options.sessionId}`
    try {
      const last = this.#slots.get(conversation) ?? { slot: this.#freeSlot(), serials: [], texts: {} }
      const serials = messages.map(message => this.#serial(message))
      let keep = 0
      while (keep < serials.length && serials[keep] === last.serials[keep]) keep++
      const texts = Object.fromEntries(Object.entries(options).map(([key, value]) => [key, JSON.stringify(value)]))
      const names = Object.keys(texts).filter(key => texts[key] !== undefined)
      const differing = names.filter(key => texts[key] !== last.texts[key])
      const changed = Object.fromEntries(differing.map(key => [key, options[key]]))
      const request = { slot: last.slot, keep, messages: messages.slice(keep), names, changed }
      const step = this.#steps.get(options.sessionId)
      this.worker.notify('call_begin', { call, time: Date.now(), ...step, ...request }, { soon: true })
      this.#slots.delete(conversation)
      this.#slots.set(conversation, { slot: last.slot, serials, texts })
      this.#open.add(call)
    } catch {
      this.#slots.clear()
    }
  }

  #freeSlot() {
    if (this.#slots.size < SLOTS) return this.#slots.size
    const [conversation, { slot }] = this.#slots.entries().next().value
    this.#slots.delete(conversation)
    return slot
  }

  #serial(message) {
    if (!this.#serials.has(message)) this.#serials.set(message, ++this.#lastSerial)
    return this.#serials.get(message)
  }
}
