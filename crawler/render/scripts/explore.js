// One page's exploration: open what is folded, scroll, and then probe the other controls for their routes.
// The crawler calls each step, waits for the page, and decides which requests may leave meanwhile.
const GROWTH_STEPS = 50  // the limit on "load more" clicks, pager clicks and scrolls to a list's end
const DROPPED_BLOCKS = 3  // a button or a "Loading" line may go as a list grows
const PROMISE_TURNS = 50  // microtask turns allowed for a framework to render what a listener has changed
const SAMPLE_CHARACTERS = 4000
// A clickable card with its address in the markup, where the crawler reads it as on any page.
const CARD_LINK = '[onclick*="/"]:not(button, [role=button], [role=menuitem], [class*=btn], [class*=button])'

let site = {}, view, page = null, textBefore = null

const watched = new Set()
wrap(IntersectionObserver.prototype, 'observe', (call, self, [target]) => { call.call(self, target); watched.add(target) })
wrap(IntersectionObserver.prototype, 'unobserve', (call, self, [target]) => { call.call(self, target); watched.delete(target) })
for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) delete window[name]

const withoutClock = text => text.replace(/\d+:\d\d(:\d\d)?/g, '')
const isViewCurrent = () => view?.activity === work().activity
const pageOf = url => url.replace(/#(?!!?\/).*/, '').replace(/\?[^#]*/g, '')

// Whether a navigation to the URL must be blocked. If so, the URL is only recorded.
function holds(url, isSameDocument, isRoute = isSameDocument || url.split('#')[0] === location.href.split('#')[0]) {
  if (window !== top) return top.__siteseek.holds(url, false)
  if (!page || (isSameDocument && !page.isProbing && !page.isTurning && pageOf(url) === pageOf(page.url))) return false
  // A probed control may be a command, and a request for the document that it loads would carry it out.
  const mayWrite = page.isProbing && !isRoute
  if (url !== page.url) page.led.push(mayWrite && page.isOnCard ? '' : linkTo(url, mayWrite ? ' data-siteseek-probed' : ''))
  return true
}
window.navigation?.addEventListener('navigate', event => {
  const {url, sameDocument} = event.destination
  const isForm = event.formData || event.sourceElement?.matches('form, button, input')
  if (isForm || (window === top && holds(url, sameDocument))) event.preventDefault()
})
window.open = url => { if (url) holds(new URL(url, document.baseURI).href, false); return null }

// Vue's router loads a route's code before it changes the URL. With requests cut off it never would, so hook the
// router.
function holdVueRouter() {
  const root = [...document.querySelectorAll('body > *')].find(one => one.__vue_app__ || one.__vue__)
  const router = root?.__vue_app__?.config.globalProperties.$router || root?.__vue__?.$router
  router?.beforeEach((to, _, next) => {
    holds(new URL(router.resolve(to.fullPath).href, location.href).href, false, true)
    next(false)
  })
}

// Changes the route as the back and forward buttons would.
function go(url) {
  if (url.split('#')[0] === location.href.split('#')[0] && url !== location.href) {
    location.hash = url.split('#')[1] || '/'
  } else {
    history.pushState(null, '', url)
    dispatchEvent(new PopStateEvent('popstate', {state: null}))
  }
  depth = 0
}

function controlsInView() {
  for (const one of view.controls) {
    if (one.kind === undefined && (one.kind = kindOf(one.element))) one.key = keyOf(one.element)
  }
  return view.controls.filter(one => one.kind)
}

// Adds what is shown now to the page, and says whether any of it is new.
function keep() {
  const isNew = Boolean(page.body) && countShared(view.body, page.body) < leavesOf(view.body).size
  page.body = page.body ? merge(page.body, view.body) : view.body
  noteOthers()
  return isNew
}

// Records the other controls in view, to probe later. `opener` is the button of the menu that they are in.
function noteOthers(opener) {
  for (const one of view.listsRoutes ? [] : controlsInView()) {
    if (one.kind === 'other' && !page.others.has(one.key)) page.others.set(one.key, {...one, opener, name: signatureOf(one.element)})
  }
}

// DataTables holds all its rows unless its server pages them, and can show them at once.
function showAllRows() {
  const library = window.DataTable || window.jQuery?.fn?.dataTable
  try {
    const tables = library.tables().map(one => new library.Api(one))
    const paged = tables.filter(one => one.page.info().pages > 1 && !one.page.info().serverSide && !page.opened.has(one.table().node()))
    for (const one of paged) {
      page.opened.add(one.table().node())
      one.page.len(-1).draw()
    }
    return paged.length ? {kind: 'rows', before: view.body} : null
  } catch {
    return null  // the page has no such library, or another of that name
  }
}

// The next control of each kind to open. Tabs come last, since they hide other controls. The newest tabs go first, as
// they are the innermost.
function nextToOpen() {
  const controls = controlsInView().filter(one => one.kind !== 'other' && !page.opened.has(one.key))
  for (const one of controls) if (!page.seenAt.has(one.key)) page.seenAt.set(one.key, page.opened.size)
  const tabs = controls.filter(one => one.kind === 'tab' && (page.isProbing || one.element.ariaSelected !== 'true'))
  return {
    fold: controls.find(one => one.kind === 'fold' && !isLoaded(one.element)),
    more: page.growth < GROWTH_STEPS ? controls.find(one => one.kind === 'more') : undefined,
    next: page.growth < GROWTH_STEPS && !page.isProbing ? controls.find(one => one.kind === 'next') : undefined,
    previous: page.hasTurned ? controls.find(one => one.kind === 'previous') : undefined,
    tab: tabs.sort((a, b) => page.seenAt.get(b.key) - page.seenAt.get(a.key))[0],
  }
}

function open(control) {
  page.opened.add(control.key)
  if (control.kind === 'tab') page.scrolled.clear()
  page.isTurning = control.kind === 'next'  // a page of the list that has an address is a page of its own
  page.hasChanged ||= !control.isMargin || page.isTurning
  click(control.element)
  return Object.assign(control, {before: view.body})
}

// Scrolls the box to its end, fires its listeners at once, and returns whether the page reacted. Most listeners only
// highlight a menu item, and then no frame is worth waiting for.
async function isMovedByScrolling(box) {
  const state = () => { const {activity, asked, tasks, waits, soon, later} = work(); return `${[activity, asked, tasks, waits, soon, later]}` }
  const before = state(), {scrollTop, ownerDocument} = box, isPage = box === ownerDocument.scrollingElement
  box.scrollTo({top: box.scrollHeight, behavior: 'instant'})
  ;(isPage ? ownerDocument : box).dispatchEvent(new Event('scroll', {bubbles: isPage}))
  for (let turn = 0; turn < PROMISE_TURNS; turn++) await null
  if (state() !== before || work().later) return true  // a timer that repeats may look at the position
  box.scrollTo({top: scrollTop, behavior: 'instant'})
  return false
}

async function scrollNext() {
  const frames = () => new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)))
  const isMarker = one => one.isConnected && one.textContent.length < 40 && !one.matches('a, img, h1, h2, h3, h4, h5, h6')
  const isOutside = one => one.getBoundingClientRect().top > innerHeight || view.scrollers.slice(1).some(box => box.contains(one))
  if (page.growth >= GROWTH_STEPS && !page.rows) return null
  const marker = [...watched].find(one => !page.scrolled.has(one) && isMarker(one) && isOutside(one))
  const mayListen = one => listensToScrolling || one.onscroll || window.onscroll || document.onscroll
  const hasRoom = one => one.scrollTop + one.clientHeight < one.scrollHeight - 1
  const box = page.rows || view.scrollers.find(one => !page.scrolled.has(one) && mayListen(one) && hasRoom(one))
  depth = 0
  if (page.rows) {
    box.scrollBy({top: box.clientHeight, behavior: 'instant'})
    if (!hasRoom(box)) page.rows = null
  } else if (marker) {
    page.scrolled.add(marker)
    marker.scrollIntoView({behavior: 'instant'})
  } else if (box) {
    page.scrolled.add(box)
    if (!await isMovedByScrolling(box)) return scrollNext()
  } else {
    return null
  }
  await frames()
  return {kind: 'scroll', box: marker ? null : box, before: view.body}
}

const hasDropped = before => leavesOf(before).size - countShared(before, view.body) > DROPPED_BLOCKS
const hasKeptStart = () => view.text.startsWith(textBefore.split('\n')[0])
const renderAgain = () => dispatchEvent(new PopStateEvent('popstate', {state: history.state}))

// Keeps what a step revealed. Returns true if the step left the page, which then had to be restored.
function finishStep(step, hasFailed) {
  // "Read more" may lead to another page, while a list may change its address as it grows.
  const mayHaveGrown = step.kind === 'scroll' || (step.kind === 'more' && hasKeptStart() && !hasDropped(step.before))
  const hasLeft = page.led.length > 0 && !mayHaveGrown
  page.routes.push(...page.led.splice(0))
  page.isTurning = false
  if (hasLeft) {
    page.hasChanged = true
    renderAgain()
    return true
  }
  // a virtual list: only the visible rows exist
  if (step.box && !page.stepped.has(step.box) && hasDropped(step.before)) {
    page.stepped.add(page.rows = step.box)
    return step.box.scrollTo({top: 0, behavior: 'instant'})
  }
  if (hasFailed || !keep()) return
  page.hasChanged ||= !step.isMargin
  page.hasTurned ||= step.kind === 'next'
  if (step.kind === 'more' || (step.kind === 'next' && !/^\d/.test(step.key))) page.opened.delete(step.key)
  if (['more', 'next', 'scroll'].includes(step.kind)) {
    page.growth += !page.rows
    page.scrolled.clear()
  }
}

// A control's routes, including those of its menu's items, since later pages that know the control do not open the
// menu.
function routesOf(control) {
  const inMenu = [...page.others.values()].filter(one => one.opener === control)
  return control.routes ? [...control.routes, ...inMenu.flatMap(one => routesOf(one) ?? [])] : null
}

async function settle() {
  await rest(['requests', 'tasks'])
  view = look()
}

async function probe(control, element) {
  const asked = () => work().asked, before = asked(), keepsText = !control.isMargin && mayUnfold(element)
  const linksBefore = new Set(view.links.map(one => one.href))
  control.routes = []
  page.isOnCard = element.matches(CARD_LINK)
  click(element)
  await rest(['requests', 'tasks', 'waits'])
  control.routes = page.led.splice(0)
  const text = view.text
  view = look()
  if (control.routes.length && view.text !== text) {  // the app has rendered the route all the same
    renderAgain()
    await settle()
  } else if (!control.routes.length && (control.isMargin || element.matches(MENU_BUTTON))) {
    control.routes.push(...view.links.filter(one => !linksBefore.has(one.href)).map(bareCopyOf))
    noteOthers(control)
  } else if (keepsText && !control.routes.length && asked() === before) {
    keep()
  }
}

Object.defineProperty(window, '__siteseek', {value: {
  work, holds, listeners,

  go(url, title) {
    page = null
    textBefore = (isViewCurrent() ? view : look()).text
    document.title = title
    scrollTo({top: 0, behavior: 'instant'})
    go(url)
  },

  // What the page shows, or null if it has not come to rest.
  async view(awaited, itsSite) {
    site = itsSite
    if (!await rest(awaited)) return null
    if (!awaited.includes('waits')) stopWaiting()
    if (!(page?.step?.kind === 'scroll' && isViewCurrent())) view = look()
    return {
      text: view.text.slice(0, SAMPLE_CHARACTERS).toWellFormed(),
      has_spinner: view.hasSpinner,
      is_unchanged: textBefore !== null && withoutClock(view.text) === withoutClock(textBefore),
      may_change_soon: work().soon > 0,
      may_change: work().soon + work().later > 0,
      lacks_selector: Boolean(site.waitFor) && !document.querySelector(site.waitFor),
    }
  },

  start() {
    page = {
      url: location.href, title: document.title, headings: view.headings.filter(([, text]) => text),
      head: headOf(), body: null,
      opened: new Set(), seenAt: new Map(), scrolled: new Set(), stepped: new Set(), others: new Map(),
      growth: 0, led: [], routes: [], hasChanged: false,
    }
    keep()
  },

  // Ends the last step and takes the next. It gives the step's kind, or null when nothing is left.
  async openNext(hasFailed, mayGoOn) {
    const step = page.step
    page.step = null
    if (step && finishStep(step, hasFailed) && mayGoOn) return 'return'
    if (!mayGoOn) return null
    textBefore = view.text
    const {fold, more, next, tab} = nextToOpen()
    page.step = fold || more ? open(fold || more) : showAllRows() || await scrollNext() || ((next || tab) && open(next || tab))
    return page.step?.kind
  },

  // Probes one control, but none whose signature is known. It says whether there may be more.
  async probeNext(known) {
    const waiting = [...page.others.values()].filter(one => !one.routes && (one.opener || !known.includes(one.name)))
    if (!waiting.length) return false
    if (!page.isProbing) {
      Object.assign(page, {isProbing: true, opened: new Set(), growth: 0})
      holdVueRouter()
    }
    const shown = new Map(controlsInView().map(one => [one.key, one.element]))
    const control = waiting.find(one => shown.has(one.key)), {fold, more, previous, tab} = nextToOpen()
    const inMenu = waiting.find(one => shown.has(one.opener?.key) && !one.wasReopened)
    if (control) {
      await probe(control, shown.get(control.key))
    } else if (inMenu) {
      inMenu.wasReopened = true
      click(shown.get(inMenu.opener.key))
      await settle()
    } else if (fold || more || previous || tab) {  // the way back to those that are gone
      const opened = open(fold || more || previous || tab), text = view.text
      await settle()
      page.routes.push(...page.led.splice(0))
      if ((opened === more || opened === previous) && view.text !== text) page.opened.delete(opened.key)
    } else {
      await probe(waiting[0], waiting[0].element)
    }
    return true
  },

  result() {
    const others = [...page.others.values()]
    return {
      url: page.url,
      title: page.title,
      headings: page.headings,
      html: `${page.head}${htmlOf(page.body)}</html>`,
      routes: page.routes,
      controls: others.filter(one => !one.opener).map(one => ({name: one.name, routes: routesOf(one)})),
      has_changed: page.hasChanged,
      is_cut_short: page.growth >= GROWTH_STEPS,
    }
  },
}})
