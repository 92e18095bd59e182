// A harness plugin. It gives a fork the system prompt that the user chose for it, which dshw wrote into its log. The
// harness itself would make the system prompt anew for every step.
export const name = 'dshw-system-prompt'

const EVENT = 'plugin:dshw/system-prompt'
const PERSONA = 'deployment:persona-prefix' // under this name it also takes the place of a preset's complete prompt

export function apply(ctx) {
  ctx.on('agent/created', ({ agent }) => {
    const text = agent.session.snapshotEvents().findLast(({ type }) => type === EVENT)?.data.text
    if (text === undefined) return
    agent.ctx.get('systemPrompt').section({ name: PERSONA, order: 0, text, complete: true, interpolate: false })
    // Within a series of requests, the harness would keep the old prompt and add the new one after it.
    const dispose = agent.ctx.on('agent/pre-step', async (_, next) => {
      dispose()
      return { ...(await next()), startsRequestSeries: true }
    })
  })
}
