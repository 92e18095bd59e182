// Asks the harness's own loader about each session, and writes a line for each: why it is refused, or null.
import { appendFileSync } from 'node:fs'

export const name = 'dshw-loader'

export function apply(ctx, { ids, answers }) {
  async function refusal(query, id) {
    try {
      const observed = await query.observeSession(id)
      observed[Symbol.dispose]()
      return null
    } catch (error) {
      return String(error?.message ?? error)
    }
  }

  if (!ctx.get('appReady')) process.exit(0) // a release from before format 4
  ctx.get('appReady').onReady(async () => {
    const query = ctx.get('sessionQuery')
    if (typeof query?.observeSession === 'function') {
      for (const id of ids) appendFileSync(answers, `${JSON.stringify(await refusal(query, id))}\n`)
    }
    process.exit(0)
  })
}
