import { remark } from './advice.mjs'
import { safely } from './safely.mjs'

// Tells the user when the guard is not whole: once in each conversation, and once on the terminal.
// `current` gives what is wrong now, as {id, text}. A warning that went away is told again if it comes back.
export function warnUser(ctx, current) {
  const told = new WeakMap() // session -> the ids that it has been told of
  let printed = []

  function withWarnings(decision, { agent: { session } }) {
    if (!decision.messages || session.header.origin === 'subagent') return decision
    const warnings = current()
    const ids = warnings.map(({ id }) => id)
    const untold = earlier => warnings.filter(({ id }) => !earlier.includes(id)).map(({ text }) => text)
    const remarks = untold(told.get(session) ?? []).map(remark)
    for (const text of untold(printed)) console.error(text) // `headless` shows no conversation
    told.set(session, ids)
    printed = ids
    return remarks.length ? { ...decision, messages: [...decision.messages, ...remarks] } : decision
  }

  const onStep = async (step, next) => {
    const decision = await next()
    return safely(withWarnings)(decision, step) ?? decision
  }
  ctx.on('agent/pre-step', onStep, { prepend: true })
}
