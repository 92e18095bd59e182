import { createHash } from 'node:crypto'
import fs from 'node:fs'

// A checksum of this bridge's source, by which a worker recognizes its own release's bridge.
// `bridge_files.py` computes the same.
export const BUILD = checksum(new URL('.', import.meta.url))

function checksum(folder) {
  const hash = createHash('sha256')
  const names = fs.readdirSync(folder).filter(name => /^\w+\.mjs$/.test(name))
  for (const name of names.sort()) hash.update(fs.readFileSync(new URL(name, folder)))
  return hash.digest('hex')
}
