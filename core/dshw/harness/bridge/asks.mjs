import { callOf } from './runs.mjs'

const OUTCOMES = { approve: 'allowed-once', deny: 'rejected' }
const NOBODY = Symbol('nobody else can answer')

// Any plugin may ask, and one odd value must not make the worker refuse the whole report.
const asText = value => String(value ?? '')

// Lets dshw's user answer approvals and questions. The front end is asked too, and the first answer wins.
export class Asks {
  constructor(ctx, runs) {
    this.runs = runs
    // Another plugin's listener may answer or throw at once, so `next` is made to return a promise.
    ctx.on('approval/request', (request, next) => this.#approval(request, async () => next()), { prepend: true })
    const onQuestions = (request, next) => (request.agent ? this.#questions(request, async () => next()) : next())
    ctx.on('user-questions/request', onQuestions, { prepend: true })
  }

  get isWatched() {
    return this.runs.watched && Boolean(this.runs.hooks.status.worker || this.runs.worker.isReturning)
  }

  // Asks dshw's user alone, for a session in which the harness shows no approval to anyone.
  async approvalHere(request) {
    const run = this.runs.of(request.agent)
    const pending = this.runs.wait(run, approvalOf(run, request), request.signal)
    this.runs.own(run, pending, 'ask', { detail: request.reason, call_id: request.callId })
    return OUTCOMES[(await pending.answer).action] ?? 'cancelled'
  }

  async #approval(request, next) {
    const theirs = () => next().then(outcome => (outcome === 'unavailable' && this.isWatched ? NOBODY : outcome))
    const facts = approvalOf(this.runs.of(request.agent), request)
    return this.#race(request, facts, theirs, ({ action }) => OUTCOMES[action] ?? 'cancelled')
  }

  async #questions(request, next) {
    const unlessNobody = error => (error?.code === 'NO_PROVIDER' && this.isWatched ? NOBODY : Promise.reject(error))
    const questions = request.questions.map(({ id, question, detail, options, multiSelect }) => ({
      id: asText(id),
      text: asText(question),
      detail: asText(detail),
      options: (options ?? []).map(({ label, description }) => ({ label: asText(label), description: asText(description) })),
      multiple: Boolean(multiSelect),
    }))
    const ours = ({ action, answers }) => {
      if (action !== 'answer') throw new Error(action === 'deny' ? 'The user declined to answer.' : 'It was cancelled.')
      return { answers: answers.map(({ custom, ...answer }) => (custom ? { ...answer, custom } : answer)) }
    }
    return this.#race(request, { kind: 'question', questions }, () => next().catch(unlessNobody), ours)
  }

  // The front end gets a signal of its own, by which its prompt is withdrawn if dshw's user is first.
  async #race(request, facts, askFrontEnd, answerFor) {
    const run = this.runs.of(request.agent)
    const [turn, withdraw] = [request.signal, new AbortController()]
    request.signal = AbortSignal.any([turn, withdraw.signal].filter(Boolean))
    const pending = this.runs.wait(run, facts, request.signal)
    const ours = () => pending.answer.then(answerFor)
    const orOurs = answer => {
      if (answer !== NOBODY) return answer
      this.runs.own(run, pending)
      return ours()
    }
    try {
      return await Promise.race([ours(), askFrontEnd().then(orOurs)])
    } finally {
      withdraw.abort()
      request.signal = turn
    }
  }
}

function approvalOf(run, { callId, toolName, reason }) {
  const exec = run.execs.get(callId) ?? { callId: asText(callId), name: asText(toolName) }
  return { kind: 'approval', reason: asText(reason), calls: [callOf(exec)] }
}
