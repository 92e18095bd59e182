// A plugin that answers every new session of a harness from one recording. The user drives, in their own front end.
import fs from 'node:fs'
import { Player } from './player.mjs'
import { setStage } from './stage.mjs'

export const name = 'dshw-recording'

export function apply(ctx, { script: file }) {
  const players = []
  const playerOf = id => players.find(player => player.actors.has(id))
  const model = setStage(ctx, id => playerOf(id)?.actors.get(id))
  const text = fs.readFileSync(file, 'utf8')

  ctx.on('agent/created', ({ agent }) => {
    const { origin, parentSession } = agent.session.header
    const known = playerOf(agent.id) ?? (origin === 'subagent' && playerOf(parentSession))
    if (known) return void known.adopt(agent)
    const player = new Player(ctx, model, JSON.parse(text), () => {})
    players.push(player)
    player.standInForProviders()
    player.accompany(agent)
  })
}
