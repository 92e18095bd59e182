// Keeps the agents of a replay in the order of the recording. Each reply and result waits at a gate until its cue.
const TICK_MS = 50
// How long nothing may happen before a cue is given up. Counted in ticks, which slow down with a busy machine.
const PATIENCE = 40
const PATIENCE_ONCE_OFF_SCRIPT = 2

export class Cues {
  #gates = new Map()
  #isStuck
  #allOpen = false
  #patience = PATIENCE
  #onMove

  // `isStuck` says whether every agent is idle, or waits at a gate.
  constructor(isStuck) {
    this.#isStuck = isStuck
  }

  // Resolves once the gate is open, or `signal` has aborted.
  async gate(name, signal) {
    if (this.#allOpen || signal.aborted) return
    const aborted = Promise.withResolvers()
    signal.addEventListener('abort', aborted.resolve)
    await Promise.race([this.#gate(name).promise, aborted.promise])
    signal.removeEventListener('abort', aborted.resolve)
  }

  open(name) {
    this.#gate(name).resolve()
  }

  openAll() {
    this.#allOpen = true
    this.#gates.forEach(gate => gate.resolve())
  }

  moved() {
    this.#onMove?.()
  }

  // Waits for `condition`. A run that has left the script may never meet it, so it also ends when the agents are stuck.
  until(condition) {
    if (condition()) return
    return new Promise(resolve => {
      let quiet = 0
      const end = () => {
        clearInterval(timer)
        this.#onMove = undefined
        resolve()
      }
      const timer = setInterval(() => {
        quiet = this.#isStuck() ? quiet + 1 : 0
        if (quiet < this.#patience) return
        this.#patience = PATIENCE_ONCE_OFF_SCRIPT
        end()
      }, TICK_MS)
      this.#onMove = () => {
        quiet = 0
        if (condition()) end()
      }
    })
  }

  #gate(name) {
    if (!this.#gates.has(name)) this.#gates.set(name, Promise.withResolvers())
    return this.#gates.get(name)
  }
}
