import fs from 'node:fs'
import path from 'node:path'
import { BUILD } from './build.mjs'

const STATUS_BYTES = 2048

// One small file that `dshw doctor` reads. It is overwritten in place, which still works on a full disk.
export class Status {
  #stem
  #bytes = STATUS_BYTES // the most that the file has held. Spaces cover what a longer status left

  constructor({ status, home }) {
    Object.assign(this, { home, pid: process.pid, started_ms: Date.now(), stopped: false, worker: null })
    Object.assign(this, { restarts: 0, calls: 0, lost: 0, unconfirmed: 0, fault: '', lost_to: '' })
    Object.assign(this, { unguarded: 0, unrecorded: 0, refused: [], build: BUILD })
    this.#stem = path.join(status, `${this.started_ms}-${this.pid}`)
  }

  // Returns the path of this harness's status file, or of another file beside it.
  file(suffix) {
    return `${this.#stem}.${suffix}`
  }

  lose(count) {
    this.lost += count
    if (count) this.write({ lost_to: this.fault || this.lost_to })
  }

  write(changes) {
    Object.assign(this, changes, { beat_ms: Date.now() })
    try {
      fs.mkdirSync(path.dirname(this.#stem), { recursive: true, mode: 0o700 })
      const flag = fs.constants.O_WRONLY | fs.constants.O_CREAT
      const json = Buffer.from(JSON.stringify(this))
      this.#bytes = Math.max(this.#bytes, json.length)
      const padding = Buffer.alloc(this.#bytes - json.length, ' ')
      fs.writeFileSync(this.file('json'), Buffer.concat([json, padding]), { flag, mode: 0o600 })
    } catch {}
  }
}
