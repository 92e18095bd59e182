import { message } from './messages.mjs'
import { newId } from './runs.mjs'

const RELEASES = ['step', 'continue']
// The kinds of wait that each order about one may be given to.
const ANSWERS = {
  approve: ['approval'],
  deny: ['approval', 'question'],
  answer: ['question'],
  edit: ['calls'],
  skip: ['calls'],
  replace: ['calls', 'result'],
}

// Carries out one of the user's orders, which `dshw.live.orders` defines. Resolves to why not, if it is refused.
export async function obey(runs, order) {
  if (order.action === 'sync') return undefined
  const family = runs.family(order.session)
  if (!family.length) return 'not_open'
  const shown = family.flatMap(run => [...run.pending]).find(({ id }) => id === order.pending)
  const fits = RELEASES.includes(order.action) ? shown?.isHold : ANSWERS[order.action]?.includes(shown?.kind)
  if ((order.pending || order.action in ANSWERS) && !fits) return 'answered'
  if (order.action !== 'send' && !family.some(run => run.isBusy)) return 'not_running'
  const run = family.find(({ id }) => id === shown?.session) ?? family[0]
  return ACTIONS[order.action]({ runs, family, run, shown, order })
}

const ACTIONS = {
  async stop({ runs, family }) {
    for (const run of family) if (run.isBusy) runs.record(run, 'stop')
    await runs.stop(family, { kind: 'user' }, 'stop')
  },
  send({ runs, run, order: { text } }) {
    if (run.parent && !run.isBusy) return 'not_running' // its parent has had its answer, and would get no other
    runs.record(run, 'send', { detail: text })
    run.agent.steer({ ...message(text), source: { kind: 'user' } })
  },
  pause({ family }) {
    for (const run of family) run.paused = run.isBusy
  },
  step({ family, shown, order }) {
    ACTIONS.pause({ family })
    shown?.settle(order)
  },
  continue({ family, shown, order }) {
    const atPause = family.flatMap(run => [...run.pending]).filter(({ record }) => record?.kind === 'pause')
    if (!shown && !family.some(run => run.paused)) return 'not_paused'
    for (const run of family) run.paused = false
    for (const pending of [shown, ...atPause]) pending?.settle(order)
  },
  approve: answer,
  deny: answer,
  answer,
  edit(context) {
    const { shown, order } = context
    if (!shown.editable) return 'not_editable'
    const edited = { arguments: order.text, verdict: order.verdict, edited: true }
    return change(context, 'arguments', { ...edited, skipped: false, replacement: undefined })
  },
  skip: context => change(context, undefined, { skipped: true, replacement: undefined }),
  replace(context) {
    if (context.shown.calls[0].nested) return 'nested'
    return change(context, 'output', { skipped: false, replacement: context.order.text })
  },
}

function answer({ runs, run, shown, order }) {
  const detail = order.answers.flatMap(({ selected, custom }) => [...selected, custom].filter(Boolean)).join('; ')
  runs.record(run, order.action, { call_id: shown.calls[0]?.id, detail })
  shown.settle(order)
}

// Changes a held call. What the user sees is then another thing, so an answer to the old one no longer fits.
function change({ runs, run, shown, order }, replaced, changes) {
  const call = shown.calls.find(({ id }) => id === order.call)
  runs.record(run, order.action, { call_id: call.id, detail: order.text, before: call[replaced] })
  Object.assign(call, changes)
  shown.id = newId()
}
