// Loads the bridge between DeepSeek Harness and dshw. `dshw attach` writes this file, and `dshw detach` removes it.
//
// The bridge forwards model calls, tool calls and hooks to one Python worker, as JSON lines, and carries out the
// answers. Whatever the worker does, nothing here may throw into the harness, leave a promise rejected, or wait for ever.
import { execFile } from 'node:child_process'
import path from 'node:path'
import { pathToFileURL } from 'node:url'

// For a patch row that names this file itself, as the row that dshw 0.1.0 wrote does.
export const name = 'dshw-bridge'
export const inject = ['tools', 'systemPrompt']

const LOCATE = "import dshw; print(end='\\x1e' + dshw.__path__[0] + '\\x1e')"
const LOCATE_MS = 5000

export async function apply(ctx, config) {
  const started = start(ctx, config).catch(error => {
    // Some releases do not start at all if a plugin throws.
    console.error(`dshw: the bridge did not load, so nothing is guarded or captured. Run dshw attach. (${error})`)
  })
  // A front end may start a turn before every plugin has loaded, so hold turns until the bridge is ready.
  const stopHolding = ctx.on('agent/pre-step', (_, next) => started.then(() => next()))
  await started
  stopHolding()
}

// The installed dshw's own bridge always matches its worker, also just after an upgrade. The copy beside this file
// guards the run when that dshw is gone.
async function start(ctx, config) {
  const bridge = await importInstalled(config).catch(() => import('./bridge/main.mjs'))
  await bridge.start(ctx, config)
}

async function importInstalled({ python, home }) {
  const options = { cwd: home, timeout: LOCATE_MS, killSignal: 'SIGKILL', windowsHide: true }
  const printed = await new Promise(resolve => {
    execFile(python, ['-E', '-P', '-X', 'utf8', '-c', LOCATE], options, (_, stdout) => resolve(stdout))
  })
  const folder = printed.split('\x1e').at(-2)
  if (!path.isAbsolute(folder)) throw new Error('dshw is not installed')
  return import(pathToFileURL(path.join(folder, 'harness', 'bridge', 'main.mjs')).href)
}
