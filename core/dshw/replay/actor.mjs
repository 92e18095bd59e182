// Plays one recorded session's part: serves its replies and its context, and cancels where it was cancelled.
import { blockChunks, chunksOf, noReply } from './model.mjs'
import { RecordedTools } from './tools.mjs'

const FROM_FILES = ['agent-instructions', 'skill-catalog']
const UNSET = { 'plan/mode': { active: false } }

export class Actor {
  agent
  tools = new RecordedTools(this)
  step // what the script has for the step under way
  at = '' // its turn and number
  #script
  #turn = 0
  #endedTurn = 0
  #attempts = 0
  #notices = 0
  #summaries = 0
  #waiting = 0
  #marks = new Set()
  #settings = new Map(Object.entries(UNSET))

  constructor(player, script) {
    this.player = player
    this.#script = script
  }

  play(agent) {
    this.agent = agent
  }

  get isIdle() {
    return this.agent?.status !== 'running'
  }

  get isStuck() {
    return this.isIdle ? !this.tools.hasJobs : this.#waiting > 0
  }

  hasPassed(mark, turn) {
    return this.#marks.has(mark) || this.#endedTurn >= turn
  }

  // Counts the agent as waiting for the script, and not for a plugin or a tool, until `promise` settles.
  async waitFor(promise) {
    this.#waiting++
    try {
      return await promise
    } finally {
      this.#waiting--
    }
  }

  gate(mark, signal) {
    return this.waitFor(this.player.cues.gate(`${this.#script.id} ${mark}`, signal))
  }

  tellStopped(callId) {
    const place = this.at.split('.').map(Number)
    this.player.tell({ type: 'stopped', call: [this.#script.id, ...place, String(callId).toWellFormed()] })
  }

  observe(event) {
    const { type, data } = event
    if (type === 'turn/start') this.#turn = data.turn
    else if (type === 'turn/end') this.#endedTurn = data.turn
    else if (type === 'step/start') this.#enter(`${data.turn}.${data.step}`)
    else if (type === 'assistant/message' || type === 'assistant/attempt')
      this.#marks.add(`reply ${this.at} ${this.#attempts++}`)
    else if (type === 'tool/result') this.#marks.add(`result ${this.at} ${data.message.source.callId}`)
    else if (type === 'agent/inbox/spliced') this.#countNotices(data.inserted)
    else if (/^(sandbox\/mode|approval\/policy|plan\/mode)$/.test(type)) this.#settings.set(type, data)
    this.tools.observe(event)
    this.player.cues.moved()
  }

  apply(settings) {
    for (const [type, data] of Object.entries(settings)) {
      const now = this.#settings.get(type)
      if (Object.entries(data).some(([key, value]) => now?.[key] !== value)) this.agent.session.append(type, data)
    }
  }

  // Puts messages in the inbox. With `wakes`, the last of them starts a turn.
  send(messages, wakes) {
    for (const message of messages) {
      const sent = { ...message, id: crypto.randomUUID(), role: 'user' }
      if (wakes && message === messages.at(-1)) this.agent.followup(sent)
      else this.agent.inject(sent)
    }
  }

  // Called when the agent goes past what was recorded. If its turn was cancelled or cut off, that happened here.
  cancelIfRecorded(turn = this.#turn) {
    const cause = this.#script.cancels[turn]
    if (cause) this.agent.cancel(cause)
    return Boolean(cause)
  }

  async beforeStep({ turn, step, messages: claimed }, next) {
    const recorded = this.#script.steps[`${turn}.${step}`]
    if (!recorded && this.cancelIfRecorded(turn)) return { kind: 'reject' }
    const decision = await next()
    if (decision.kind === 'reject') return decision
    // A harness that finds instructions or skills of its own is left to describe them. Otherwise the recording does.
    const kinds = decision.messages.map(message => message.source.kind)
    const own = (this.player.ownContext ??= FROM_FILES.filter(kind => kinds.includes(kind)))
    const added = (recorded?.added ?? []).filter(message => !own.includes(message.source.kind))
    const replaced = [...FROM_FILES.filter(kind => !own.includes(kind)), ...added.map(message => message.source.kind)]
    const kept = decision.messages.filter(each => claimed.includes(each) || !replaced.includes(each.source.kind))
    const messages = [...kept, ...added.map(message => ({ ...message, id: crypto.randomUUID(), role: 'user' }))]
    return { ...decision, messages }
  }

  beforeStop() {
    if (this.step?.isLast) this.cancelIfRecorded()
  }

  route(config) {
    if (!this.step?.route.model) return config
    const { reasoningEffort, maxTokens, ...rest } = config
    return { ...rest, ...this.step.route }
  }

  async *reply({ purpose, signal }) {
    if (purpose) return yield* this.#sideReply(purpose)
    const attempt = this.#attempts
    const reply = this.step?.replies[attempt]
    if (!reply) {
      if (!this.cancelIfRecorded()) this.player.overruns++
      return yield* noReply('The recording has run out: it has no reply to this request.')
    }
    const blocks = reply.blocks.map(block => this.#withNewIds(block))
    if (!reply.reason) yield* blockChunks(blocks)
    await this.gate(`reply ${this.at} ${attempt}`, signal)
    if (!reply.reason) return void this.cancelIfRecorded()
    if (reply === this.step.replies.at(-1)) this.#prepareNextStep()
    yield* chunksOf(blocks, reply)
  }

  #sideReply(purpose) {
    const { title } = this.player.script
    if (purpose === 'session-title' && title) return chunksOf([{ type: 'text', text: title }])
    const summary = purpose === 'compaction' && this.#script.summaries[this.#summaries++]
    if (summary?.blocks) return chunksOf(summary.blocks, summary)
    return noReply(`The recording has no reply to a request for ${purpose}.`)
  }

  // Once only, since a plugin may ask for the same reply several times.
  #prepareNextStep() {
    const { next } = this.step
    this.step.next = { settings: {}, messages: [] }
    if (!this.player.isGuest) this.apply(next.settings)
    this.send(next.messages, false)
  }

  #enter(at) {
    this.at = at
    this.step = this.#script.steps[at]
    this.#attempts = 0
  }

  #countNotices(messages) {
    for (const { source } of messages)
      if (this.player.actors.has(source.senderSessionId)) this.#marks.add(`notice ${++this.#notices}`)
  }

  #withNewIds(block) {
    if (block.type !== 'tool-call' || !this.step.calls[block.id]?.runs) return block
    const renamed = (quoted, id) => (this.player.aliases.has(id) ? `"${this.player.aliases.get(id)}"` : quoted)
    return { ...block, arguments: block.arguments.replace(/"([\w-]{6,})"/g, renamed) }
  }
}
