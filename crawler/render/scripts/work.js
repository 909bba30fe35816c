// Counts the work that a page has queued, so that "finished" does not depend on how fast the machine is.
const TICK_MS = 10, QUIET_TICKS = 3, ROUND_TICKS = 25
const SHORT_TIMER_MS = 1000, LONG_TIMER_MS = 3000
const LOOP_DEPTH = 4  // a callback that has queued itself this often is a clock or an animation
const {setTimeout} = window

// Pending work. `tasks` run once the CPU is free, and `waits` end by a short timer or a worker. `soon` and `later` hold
// longer timers and loops, which may never matter.
const tasks = new Set(), waits = new Set(), soon = new Set(), later = new Set()
let requests = 0, asked = 0, activity = 0, depth = 0

const touch = () => { activity++ }
const wrap = (owner, name, apply) => { if (owner?.[name]) owner[name] = new Proxy(owner[name], {apply}) }
const listen = Function.call.bind(EventTarget.prototype.addEventListener)
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms))

const changes = {subtree: true, childList: true, characterData: true}, observer = new MutationObserver(touch)
observer.observe(document, changes)
new PerformanceObserver(touch).observe({type: 'resource'})
wrap(Element.prototype, 'attachShadow', (attach, element, args) => {
  const root = attach.apply(element, args)
  observer.observe(root, changes)
  return root
})

const answered = () => { requests--; depth = 0; touch() }
wrap(window, 'fetch', (fetch, _, args) => { requests++; asked++; return fetch(...args).finally(answered) })
wrap(XMLHttpRequest.prototype, 'send', (send, request, args) => {
  asked++
  send.apply(request, args)
  if (request.readyState === XMLHttpRequest.DONE) return  // it was synchronous
  requests++
  listen(request, 'loadend', answered, {once: true})
})

// A callback that only fades or moves something, as when a progress bar ends, so it cannot add text.
const COSMETIC = /^(function ?\w*)?\(?\w*\)?(=>)?\{?(\w+\.style\.(opacity|width|transform|transition)=([\d.]+|"[^"]*"|'[^']*')[,;]?)+\}?$/
function isCosmetic(action) {
  const source = Function.prototype.toString.call(action)
  return source.length < 300 && COSMETIC.test(source.replace(/\s+/g, ''))
}

const forget = key => [waits, soon, later].forEach(set => set.delete(key))

function begin(set, key = {}) {
  set.add(key)
  return () => { if (set.delete(key) && (set === tasks || set === waits)) touch(); later.delete(key) }
}

for (const [owner, ...names] of [
  [Response.prototype, 'json', 'text', 'arrayBuffer', 'blob'],
  [Blob.prototype, 'text', 'arrayBuffer'],
  [WebAssembly, 'compile', 'instantiate', 'compileStreaming', 'instantiateStreaming'],
  [window.SubtleCrypto?.prototype, 'decrypt', 'digest', 'deriveKey', 'importKey'],
  [window.Scheduler?.prototype, 'postTask', 'yield'],
]) for (const name of names) wrap(owner, name, (call, self, args) => call.apply(self, args).finally(begin(tasks)))

for (const [owner, ...names] of [[IDBFactory.prototype, 'open'], [IDBObjectStore.prototype, 'get', 'getAll', 'put']]) {
  for (const name of names) wrap(owner, name, (call, self, args) => {
    const request = call.apply(self, args), end = begin(waits)
    for (const type of ['success', 'error']) listen(request, type, end)
    return request
  })
}

for (const [start, cancel] of [
  ['setTimeout', 'clearTimeout'],
  ['requestAnimationFrame', 'cancelAnimationFrame'],
  ['requestIdleCallback', 'cancelIdleCallback'],
]) {
  wrap(window, start, (call, _, [action, delay, ...rest]) => {
    if (typeof action !== 'function' || isCosmetic(action)) return call(action, delay, ...rest)
    const itsDepth = depth + 1
    const id = call(function (...args) {
      end()
      depth = itsDepth
      setTimeout(() => { depth = 0 })  // after the promises that the action resolves
      return action.apply(this, args)
    }, delay, ...rest)
    const end = begin(delay > LONG_TIMER_MS ? later : delay > SHORT_TIMER_MS || itsDepth > LOOP_DEPTH ? soon : waits, start + id)
    return id
  })
  wrap(window, cancel, (call, _, [id]) => { forget(start + id); call(id) })
}
wrap(window, 'setInterval', (call, _, args) => { const id = call(...args); later.add('setTimeout' + id); return id })
wrap(window, 'clearInterval', (_, self, [id]) => clearTimeout(id))

// React and Vue queue their work as messages. One of our own, sent after each, arrives after it.
const echo = new MessageChannel(), echoes = [], post = echo.port2.postMessage.bind(echo.port2)
echo.port1.onmessage = () => echoes.shift()()
wrap(MessagePort.prototype, 'postMessage', (call, port, args) => {
  call.apply(port, args)
  echoes.push(begin(tasks))
  post(0)
})
listen(window, 'message', touch)

// Nothing shows what a worker is doing, so it counts as busy from each question to its next answer.
window.Worker = new Proxy(Worker, {construct(...args) {
  const worker = Reflect.construct(...args), end = begin(waits, worker)
  soon.add(worker)
  for (const type of ['message', 'error']) listen(worker, type, end)
  return worker
}})
wrap(Worker.prototype, 'postMessage', (call, worker, args) => { waits.add(worker); call.apply(worker, args) })
wrap(Worker.prototype, 'terminate', (call, worker) => { forget(worker); call.apply(worker) })

// The counts of pending work, summed over this window and its same-origin frames.
function work() {
  const sum = {requests: requests + (document.readyState !== 'complete'), asked, activity}
  for (const [key, set] of Object.entries({tasks, waits, soon, later})) sum[key] = set.size
  for (let n = 0; n < window.length; n++) {
    try {
      for (const [key, count] of Object.entries(window[n].__siteseek.work())) sum[key] += count
    } catch {}
  }
  return sum
}

// Whether the page came to rest within a round. Ticks are counted and not timed, so a busy machine stretches them.
async function rest(awaited) {
  for (let tick = 0, quiet = 0, before = work(); tick < ROUND_TICKS || quiet; tick++) {
    await sleep(TICK_MS)
    const now = work(), hasMoved = awaited.includes('waits') && now.activity !== before.activity
    quiet = hasMoved || awaited.some(key => now[key]) ? 0 : quiet + 1
    if (quiet >= QUIET_TICKS) return true
    before = now
  }
  return false
}

// Stops waiting for work that never ended, such as a worker that never answers.
function stopWaiting() {
  for (const key of waits) later.add(key)
  waits.clear()
}
