import fs from 'node:fs'
import { textOf } from './messages.mjs'

const TOOL = 'dshw_drill' // no such tool is registered, so a probe that passes every guard still runs nothing

// `dshw guard drill` leaves its probes beside the status file. Each goes through the harness's own tool pipeline.
export function answerDrill(ctx, status) {
  const [asked, draft, answered] = ['drill', 'drilling', 'drilled'].map(suffix => status.file(suffix))
  if (!fs.existsSync(asked)) return
  fs.renameSync(asked, draft)
  const probe = async (command, number) => {
    const call = { name: TOOL, arguments: { command }, callId: `drill-${number}`, signal: new AbortController().signal }
    const { content, error } = await ctx.tools.execute(call)
    return { passed: error?.info?.code === 'UNKNOWN_TOOL', said: textOf(content) }
  }
  Promise.all(JSON.parse(fs.readFileSync(draft, 'utf8')).map(probe))
    .then(results => {
      fs.writeFileSync(draft, JSON.stringify(results))
      fs.renameSync(draft, answered)
    })
    .catch(() => {})
}
