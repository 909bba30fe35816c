// Runs in every tab before the page's own scripts, and tells when they have drawn it.
(() => {
  const QUIET_MS = 40, SHORT_TIMER_MS = 3000, PROBE_MS = 500, SPARSE_CHARACTERS = 200
  const NOT_TEXT = new Set(['SCRIPT', 'STYLE', 'NOSCRIPT', 'TEMPLATE', 'NAV', 'HEADER', 'FOOTER', 'ASIDE'])
  const {setTimeout, clearTimeout, fetch} = window, now = performance.now.bind(performance)
  const timers = new Set(), roots = new Set(), changes = {subtree: true, childList: true, characterData: true}
  let requests = 0, changedAt = now(), textBefore = null

  const touch = () => { changedAt = now() }
  const answered = () => { requests--; touch() }
  const observer = new MutationObserver(touch)
  observer.observe(document, changes)

  const wrap = (owner, name, wrapper) => { owner[name] = new Proxy(owner[name], {apply: wrapper}) }
  wrap(window, 'fetch', (_, self, args) => { requests++; return fetch(...args).finally(answered) })
  wrap(XMLHttpRequest.prototype, 'send', (send, request, args) => {
    requests++
    request.addEventListener('loadend', answered, {once: true})
    return send.apply(request, args)
  })
  wrap(Element.prototype, 'attachShadow', (attach, element, args) => {
    const root = attach.apply(element, args)
    if (root.mode === 'open') observer.observe(root, changes)
    return root
  })
  wrap(window, 'setTimeout', (_, self, [action, delay, ...rest]) => {
    const id = setTimeout(action, delay, ...rest)
    if (!(delay > SHORT_TIMER_MS)) {
      timers.add(id)
      setTimeout(() => timers.delete(id) && touch(), delay)
    }
    return id
  })
  wrap(window, 'clearTimeout', (_, self, [id]) => { timers.delete(id); clearTimeout(id) })
  window.open = () => null
  for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) delete window[name]

  // The text outside menus. It also gathers the open shadow roots.
  function textOf(node, isShown = true) {
    let text = ''
    if (node.shadowRoot) {
      roots.add(node.shadowRoot)
      text = textOf(node.shadowRoot, isShown)
    }
    for (let child = node.firstChild; child; child = child.nextSibling) {
      if (child.nodeType === Node.TEXT_NODE) text += isShown ? child.data.trim() : ''
      else text += textOf(child, isShown && !NOT_TEXT.has(child.nodeName))
    }
    return text
  }

  function snapshot(text) {
    const top = document.documentElement, start = top.cloneNode().outerHTML.replace(/<\/html>$/, '')
    const html = `<!DOCTYPE html>${start}${top.getHTML({shadowRoots: [...roots]})}</html>`
    return {url: location.href, html: html.toWellFormed(), isUnchanged: text === textBefore}
  }

  Object.defineProperty(window, '__siteseek', {value: {
    // Goes to another route of the app, as its back and forward buttons would.
    go(url, title) {
      textBefore = textOf(document.body)
      document.title = title
      if (url.split('#')[0] === location.href.split('#')[0]) {
        location.hash = url.split('#')[1] || '/'
      } else {
        history.pushState(null, '', url)
        dispatchEvent(new PopStateEvent('popstate', {state: null}))
      }
      touch()
    },

    // The page once it is drawn, or null if it is not yet. With no patience left, a ticking page counts as drawn.
    async drawn(isPatient) {
      for (const start = now(); now() - start < PROBE_MS;) {
        await new Promise(resolve => setTimeout(resolve, Math.max(QUIET_MS - (now() - changedAt), 10)))
        if (requests > 0 || document.readyState !== 'complete') continue
        if (isPatient && now() - changedAt < QUIET_MS) continue
        roots.clear()
        const text = textOf(document.body || document.documentElement)
        const mayComeLater = timers.size && (text.length < SPARSE_CHARACTERS || text === textBefore)
        if (!(isPatient && mayComeLater)) return snapshot(text)
      }
      return null
    },
  }})
})()
