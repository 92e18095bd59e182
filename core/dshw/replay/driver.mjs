// The plugin that dshw adds to a throwaway harness to replay recordings, one after another. It judges nothing: dshw
// compares the logs afterwards. Each sign of progress is a JSON line in `config.report`.
import fs from 'node:fs'
import { failedRows } from '../launcher/rows.mjs'
import { Player } from './player.mjs'
import { setStage } from './stage.mjs'

export const name = 'dshw-replay'

export function apply(ctx, { scripts, report, needsSandbox }) {
  const tell = fields => fs.appendFileSync(report, `${JSON.stringify(fields)}\n`)
  let player
  const model = setStage(ctx, id => player?.actors.get(id))

  ctx.on('agent/created', ({ agent }) => void player?.adopt(agent))
  ctx.on('agent/status', () => player?.cues.moved())
  ctx.on('session/event', (session, { type, data }) => {
    if (type === 'step/start' && player?.actors.has(session.id))
      tell({ type: 'step', turn: data.turn, step: data.step })
  })

  async function playAll() {
    const tools = ctx.get('tools')?.schemas() ?? []
    const sandboxed = Boolean(ctx.get('sandboxPolicy') && ctx.get('sandbox'))
    const rows = [...ctx.get('loader').entries()].map(row => String(row.options.id))
    const failures = await failedRows(ctx, describe)
    tell({ type: 'ready', tools: tools.map(tool => tool.name), rows, failures, sandboxed })
    if (needsSandbox && !sandboxed) return
    for (const file of scripts) {
      player = new Player(ctx, model, JSON.parse(fs.readFileSync(file, 'utf8')), tell)
      tell({ type: 'done', error: await player.play().then(() => '', describe) })
    }
  }
  ctx.get('appReady').onReady(() => void playAll().then(() => process.exit(0)))
}

function describe(error) {
  return String(error?.message || error).toWellFormed()
}
