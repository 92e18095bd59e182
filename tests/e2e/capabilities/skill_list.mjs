// A harness plugin for tests: at each turn it writes the skills that the harness has loaded.
import fs from 'node:fs'

export const inject = ['skills']

export function apply(ctx, { file }) {
  ctx.on('session/event', async (session, { type }) => {
    if (type !== 'turn/start') return
    fs.writeFileSync(`${file}.tmp`, JSON.stringify(await ctx.skills.list({ cwd: session.header.cwd })))
    fs.renameSync(`${file}.tmp`, file)
  })
}
