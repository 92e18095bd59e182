import fs from 'node:fs'
import path from 'node:path'
import { safely } from './safely.mjs'

const FILE = 'control.sqlite-armed'

// Where runs may have to be held, for when no worker can say. `dshw.live.store` keeps the file.
export class SavedBreakpoints {
  constructor(config) {
    const own = { home: config.home, data_folder: path.dirname(config.status) }
    this.host = safely(() => JSON.parse(process.env.DSHW_CONTROLLED_FROM))() ?? own // see `dshw.live.guests`
    this.file = path.join(this.host.data_folder, FILE)
  }

  // Returns each as {stage, session}, or nothing if the file cannot be read.
  read = safely(() => {
    const saved = JSON.parse(fs.readFileSync(this.file, 'utf8'))
    const ours = saved.filter(({ home, pid }) => isSameFolder(home, this.host.home) && (!pid || isRunning(pid)))
    return ours.map(({ stage, session }) => ({ stage, session: session === this.host.session ? null : session }))
  })
}

const isSameFolder = safely((one, other) => fs.realpathSync.native(one) === fs.realpathSync.native(other))
const isRunning = safely(pid => process.kill(pid, 0))
