// Plays one script, as `script.py` writes it: opens the session, does what its user did, and gives the cues.
import { AsyncLocalStorage } from 'node:async_hooks'
import { setImmediate as nextTick } from 'node:timers/promises'
import { Actor } from './actor.mjs'
import { Cues } from './cues.mjs'

const MOST_OVERRUNS = 10 // a plugin may start one turn after another, for ever

export class Player {
  actors = new Map() // by the ids of the new sessions
  aliases = new Map() // the new id of each recorded session and job
  starting = new AsyncLocalStorage() // the recorded subagent that the call under way starts
  cues = new Cues(() => [...this.actors.values()].every(actor => actor.isStuck))
  overruns = 0 // requests that the recording has no reply to
  isGuest = false // in the user's own harness, whose settings stay as they are
  ownContext // the kinds of context that this harness writes itself
  #recorded
  #handle

  constructor(ctx, model, script, tell) {
    Object.assign(this, { ctx, model, script, tell })
    this.#recorded = new Map(script.sessions.map(session => [session.id, session]))
  }

  async play() {
    const { ctx, script, cues } = this
    const standIns = this.standInForProviders()
    try {
      for (const cue of script.cues) {
        if (this.#isRunaway) break
        await (cue.mark ? this.#awaitMark(cue) : this.#act(cue))
      }
      cues.openAll()
      await nextTick() // for a plugin that answers the end of a turn with another
      await cues.until(() => this.#isRunaway || [...this.actors.values()].every(actor => actor.isIdle))
      if (script.title) ctx.get('sessionTitle')?.rename(this.#handle.agent.session, script.title)
    } finally {
      cues.openAll()
      await this.#close()
      standIns.forEach(remove => remove())
    }
  }

  // Answers a session that somebody else drives. With no cues, nothing waits.
  accompany(agent) {
    this.cues.openAll()
    this.isGuest = true
    this.#cast(this.script.sessions[0].id, agent.id).play(agent)
  }

  // Adds an adapter for each recorded provider that the harness lacks, and returns what removes them.
  standInForProviders() {
    const llm = this.ctx.get('llm')
    const present = llm.listProviders().map(provider => provider.id)
    const absent = Object.entries(this.script.providers).filter(([provider]) => !present.includes(provider))
    return absent.map(([provider, models]) => this.model.provide(llm, provider, model => models[model]))
  }

  // Takes on a new agent, if it is one of the recorded subagents or a session that was opened again.
  adopt(agent) {
    const known = this.actors.get(agent.id)
    if (known) return known.play(agent)
    const recorded = this.starting.getStore()
    if (recorded && !this.aliases.has(recorded)) this.#cast(recorded, agent.id).play(agent)
  }

  alias(recorded, id) {
    this.aliases.set(recorded, id)
    this.tell({ type: 'alias', recorded, id })
  }

  get #isRunaway() {
    return this.overruns > MOST_OVERRUNS
  }

  #cast(recorded, id) {
    const actor = new Actor(this, this.#recorded.get(recorded))
    this.actors.set(id, actor)
    this.alias(recorded, id)
    return actor
  }

  #actor(recorded) {
    return this.actors.get(this.aliases.get(recorded))
  }

  #awaitMark({ session, mark, turn }) {
    this.cues.open(`${session} ${mark}`)
    return this.cues.until(() => this.#isRunaway || this.#actor(session)?.hasPassed(mark, turn))
  }

  async #act({ session, command, resume, route, settings, messages = [], wakes }) {
    if (!this.#handle) await this.#open(route ?? this.#firstRoute)
    const actor = this.#actor(session)
    if (!actor) return
    if (command || (wakes && messages.length)) await this.cues.until(() => this.#isRunaway || actor.isIdle)
    if (resume && actor.isIdle) await this.#open(route)
    if (actor.agent === this.#handle.agent) actor.apply(settings)
    if (command) await this.ctx.get('commands')?.execute(actor.agent, command, [], new AbortController().signal)
    actor.send(messages, wakes)
  }

  get #firstRoute() {
    return Object.values(this.script.sessions[0].steps)[0].route
  }

  // Creates the session, or closes it and opens it again as its user did.
  async #open(route) {
    const { ctx, script } = this
    const presets = ctx.get('agentPresets')
    const preset = await presets?.resolve(script.preset ?? undefined).catch(() => presets.resolve())
    const setup = async scope => {
      await presets?.mount(scope, preset.id)
      if (script.presentation && !presets) scope.get('tools').presentAs(script.presentation)
    }
    const agentOptions = route.model ? route : this.#firstRoute
    if (this.#handle) {
      const resumeSessionId = this.#handle.agent.id
      await this.#close()
      this.#handle = await ctx.get('agents').resume({ resumeSessionId, agentOptions, setup })
    } else {
      const sessionId = `session-${crypto.randomUUID()}`
      const meta = { cwd: script.cwd, ...(preset && { agentPreset: preset.id }) }
      this.#cast(script.sessions[0].id, sessionId)
      this.#handle = await ctx.get('agents').create({ sessionId, meta, agentOptions, setup })
      this.actors.get(sessionId).apply({ 'sandbox/mode': { mode: 'workspace-write' } })
    }
  }

  async #close() {
    const sessions = this.ctx.get('sessions')
    const open = [...this.actors.keys()].map(id => sessions.get(id)).filter(Boolean)
    await Promise.allSettled(open.map(session => sessions.flush(session))) // a subagent may be closing its own
    await this.#handle?.dispose()
  }
}
