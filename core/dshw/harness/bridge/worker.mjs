import { spawn } from 'node:child_process'
import { BUILD } from './build.mjs'
import { callbacks } from './callbacks.mjs'
import { safely } from './safely.mjs'

export const BATCH_MS = 30
const BEATS_MISSED = 8 // counted and not timed, so that a machine waking from sleep kills nothing
const RESTART_MS = [100, 500, 2000, 5000, 15000, 30000]
const STEADY_BEATS = 60 // after which a worker's earlier failures are forgotten
const RETURN_MS = 10000 // the longest that anything waits for a worker that is starting
const LAST_ANSWER_MS = 3000
const MARK = '\x1e' // starts each of the worker's messages; all else that it prints is ignored

// Keeps the Python worker running, and carries requests both ways.
export class Worker {
  listeners = {}
  #child
  #stopping = false
  #failures = 0
  #beats = 0
  #missed = 0
  #outbox = ''
  #flushing
  #lastId = 0
  #requests = new Map()
  #expected = true // it is starting for the first time, or after a worker that had answered
  #waiting = new Set()

  constructor(ctx, config, status) {
    Object.assign(this, { ctx, config, status })
  }

  get isUp() {
    return this.#child !== undefined
  }

  // Whether the worker is worth waiting for. After one failed start it is not, or every call would wait.
  get isReturning() {
    return this.#expected && !this.#stopping
  }

  // Resolves once a worker that is returning has answered, has failed to start or is late.
  returned() {
    if (!this.isReturning) return Promise.resolve()
    return new Promise(resolve => {
      // Only this timer keeps Node from exiting meanwhile, with code 0 and its work undone.
      const timer = setTimeout(() => this.#stopWaiting(), RETURN_MS)
      this.#waiting.add(() => resolve(clearTimeout(timer)))
    })
  }

  #stopWaiting() {
    this.#expected = false
    for (const wake of this.#waiting) wake()
    this.#waiting.clear()
  }

  start() {
    if (this.#stopping) return
    let child
    try {
      const { python, home, env } = this.config
      child = spawn(python, ['-E', '-P', '-X', 'utf8', '-m', 'dshw.harness.worker', home, BUILD], {
        cwd: home, // never the workspace, whose files the agent can write
        env: { ...process.env, ...env },
        detached: process.platform !== 'win32', // so that Ctrl-C does not cut its last writes short
        windowsHide: true,
      })
      this.#child = child
      this.#beats = this.#missed = 0
      let stderr = ''
      const lastError = () => stderr.trim().split('\n').pop()
      const drop = why => this.#child === child && this.#drop(why)
      child.on('error', error => drop(`cannot start: ${error.message}`))
      // `close` comes after all of stderr, but never comes if a grandchild holds the pipes.
      const ended = (code, signal) =>
        drop(code === 0 ? 'was told to end' : `ended with ${signal ?? `code ${code}`} ${lastError()}`.trim())
      child.on('close', ended).on('exit', (...how) => setTimeout(ended, 100, ...how).unref())
      for (const pipe of child.stdio) pipe.on('error', () => {}).unref()
      child.unref()
      // Keep stderr only from before the worker's first answer, when it has seen no secret.
      child.stderr.on('data', text => (stderr = this.status.worker ? '' : (stderr + text).slice(-300)))
      const receive = safely(line => this.#child === child && this.#receive(JSON.parse(line.split(MARK)[1])))
      onLines(child.stdout, receive)
    } catch (error) {
      this.#drop(`cannot start: ${error.message}`)
    }
  }

  // Closing its input tells the worker to finish its writes and exit.
  async stop() {
    this.#stopping = true
    this.#stopWaiting()
    const child = this.#child
    if (!child) return
    this.beat()
    await new Promise(resolve => {
      const timer = setTimeout(resolve, LAST_ANSWER_MS)
      child.on('close', () => resolve(clearTimeout(timer))).stdin.end()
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
    if (this.status.worker && RESTART_MS[this.#failures] < RETURN_MS) this.#expected = true
    else this.#stopWaiting()
    if (!this.#stopping) {
      const fault = `The worker ${why.replace(/\.?$/, '.')}`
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
    if (method === 'configure') this.#stopWaiting()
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
      const giveUp = error => {
        this.notify('cancel', { id })
        settle({ error })
      }
      const startClock = () => {
        clearTimeout(deadline)
        if (!ended.signal.aborted) deadline = setTimeout(giveUp, ms, `No answer within ${ms / 1000} s.`)
      }
      // Time spent waiting for a person does not count against the deadline.
      const holdDeadline = waiting => {
        clearTimeout(deadline)
        return Promise.resolve(waiting).finally(startClock)
      }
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
    if (soon && !this.#outbox) this.#flushing = setTimeout(() => this.flush(), BATCH_MS).unref()
    this.#outbox += `${line}\n`
    if (!soon) this.flush()
  }

  flush() {
    clearTimeout(this.#flushing)
    if (this.#outbox && this.#child?.stdin.writable) this.#child.stdin.write(this.#outbox)
    this.#outbox = ''
  }
}

// Node's `readline` would also end a line at U+2028 and U+2029, which JSON holds as they are.
function onLines(stream, receive) {
  let unfinished = ''
  stream.setEncoding('utf8').on('data', text => {
    const lines = text.split('\n')
    lines[0] = unfinished + lines[0]
    unfinished = lines.pop()
    for (const line of lines) receive(line)
  })
}
