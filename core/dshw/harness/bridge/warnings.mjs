import { remark } from './messages.mjs'
import { safely } from './safely.mjs'

// Shows warnings to the user: once in each conversation, and once on the terminal.
// `current` returns the warnings that apply now, as {id, text}. One that went away is shown again if it returns.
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
