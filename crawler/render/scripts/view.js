// A copy of what the page shows, with its shadow roots and frames in place.
const VOID = new Set('area base br col embed hr img input link meta source track wbr'.split(' '))
const VERBATIM = new Set(['script', 'meta', 'link', 'base', 'math', 'svg', 'select', 'textarea'])
const LEFT_OUT = new Set(['style', 'noscript', 'template', 'title'])
const MENU = 'nav, [role=navigation], [role=menu], [role=menubar]', MARGIN = 'header, footer, aside'
const FOLDED = `[role=tabpanel], [role=region], [hidden=until-found], details > *, [aria-expanded] + *, :has(> math),
  :has(> [aria-expanded]) + *, :is(.slides, .slides > section) > section`
const FOLDED_NAME = /accordion|collaps|faq|answer|spoiler|carousel|slide|\bwow\b|(^|[\s_-])tab(s|bed|pane\w*|content)?($|[\s_-])/i
const SPINNER = '[role=progressbar]:not([aria-valuenow]), [aria-busy=true]'
const SPINNER_NAME = /(^|[\s_-])(spinner|spinning|skeleton|loader|loading)($|[\s_-])/i
const LOADING = /^\P{L}*(loading|please wait|(正在)?加[载載]中?|載入中)\P{L}*$/iu
// Viewers whose page is all in one frame. The rest is their own controls, and a data file lists their routes.
const CONTENT_FRAME = '#storybook-preview-iframe'

const ESCAPES = {'&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;'}
const escaped = text => text.replace(/[&<>"]/g, one => ESCAPES[one])
const tidy = text => text.replace(/\s+/g, ' ').trim()
const nameOf = element => element.getAttribute('class') || ''

// A copy's `key` is its text and link targets. A copy with no `kids` has all its markup in `start`.
const atom = (start, key = '') => ({start, key, folded: 0})
function branch(copy, kids) {
  let key = copy.href || '', folded = +copy.isFolded, hasBlocks = false
  for (const kid of kids) {
    key += kid.key
    folded += kid.folded
    hasBlocks ||= kid.isBlock || kid.hasBlocks
  }
  return {...copy, kids, key, folded, hasBlocks}
}

function htmlOf(copy) {
  if (!copy.kids) return copy.start
  return copy.start + copy.kids.map(htmlOf).join('') + (VOID.has(copy.tag) ? '' : `</${copy.tag}>`)
}

function childrenOf(element) {
  const assigned = element.localName === 'slot' ? element.assignedNodes() : []
  return assigned.length ? assigned : (element.shadowRoot || element).childNodes
}

function startTag(element, tag) {
  let start = '<' + tag
  if (!element.hasAttributes()) return start + '>'
  for (const {name, value} of element.attributes) {
    const isFramedLink = name === 'href' && element.ownerDocument !== document && value[0] !== '#'
    start += ` ${name}="${escaped(isFramedLink ? String(element.href) : value)}"`
  }
  return start + '>'
}

// Whether a hidden element is content that the reader can open, such as a tab panel.
function isFolded(element) {
  const opener = element.id && element.getRootNode().querySelector(`[aria-controls~="${CSS.escape(element.id)}"]`)
  return Boolean(opener) || element.matches(FOLDED) || FOLDED_NAME.test(nameOf(element))
}

function isSpinner(element) {
  if (!element.matches(SPINNER) && !SPINNER_NAME.test(nameOf(element))) return false
  const text = element.textContent.trim()
  return element.localName !== 'img' && (!text || LOADING.test(text)) && element.getBoundingClientRect().height > 0
}

const isMargin = element => element.matches(MENU) || (element.matches(MARGIN) && !element.closest('main, article'))

// Takes a snapshot of the page. Its `text` and `headings` cover what is shown outside the menus and margins.
function look() {
  const view = {text: '', headings: [], hasSpinner: false, controls: [], links: [], scrollers: [], activity: work().activity}

  function copyOf(node, place) {
    if (node.nodeType === Node.TEXT_NODE) {
      if (place.isInvisible && !place.isFolded) return null
      if (!place.isFolded && !place.isMargin) view.text += node.data.replace(/\s+/g, ' ')
      return atom(escaped(node.data), node.data.trim())
    }
    if (node.nodeType !== Node.ELEMENT_NODE || LEFT_OUT.has(node.localName)) return null
    const tag = node.localName
    if (VERBATIM.has(tag) && tag !== 'svg') return node.ownerDocument === document || !VOID.has(tag) ? atom(node.outerHTML) : null
    const style = getComputedStyle(node), {display} = style, isInvisible = style.visibility === 'hidden'
    const isShut = node.parentNode.localName === 'details' && !node.parentNode.open && tag !== 'summary'
    const hides = !place.isFolded && (display === 'none' || isShut || (isInvisible && !place.isInvisible))
    const folds = hides && (place.isMargin || node.matches(MENU) || isFolded(node))
    if (hides && !folds && display === 'none') return linksIn(node)
    const isBlock = !display.startsWith('inline') && display !== 'contents'
    const isPointer = style.cursor === 'pointer'
    const inside = {
      isFolded: place.isFolded || folds,
      isMargin: place.isMargin || (isBlock && isMargin(node)),
      isInLink: place.isInLink || isLink(node),
      isInvisible,
      isPointer,
    }
    if (!inside.isFolded && !isInvisible) notice(node, style, inside, isPointer && !place.isPointer)
    if (tag === 'svg') return atom(node.outerHTML)
    const frame = (tag === 'iframe' || tag === 'frame') && node.contentDocument
    if (frame?.body && (frame.URL !== 'about:blank' || frame.body.firstChild)) return copyOfFrame(frame, inside)
    if (isBlock || tag === 'br') view.text += '\n'
    const kids = [], from = view.text.length
    for (const child of childrenOf(node)) {
      const kid = copyOf(child, inside)
      if (kid) kids.push(kid)
    }
    if (/^h[1-3]$/.test(tag)) view.headings.push([+tag[1], tidy(view.text.slice(from))])
    if (isBlock) view.text += '\n'
    const href = tag === 'a' && node.getAttribute('href'), name = tag === 'frameset' ? 'body' : tag
    const copy = branch({tag: name, start: startTag(node, name), href, isBlock, isFolded: folds, element: node}, kids)
    const isSpinnerLabel = LOADING.test(copy.key) && (node.role === 'status' || SPINNER_NAME.test(nameOf(node)))
    return isSpinnerLabel ? null : copy
  }

  function notice(element, style, place, startsPointer) {
    if (!place.isMargin && element.hasAttributes()) view.hasSpinner ||= isSpinner(element)
    if (element.localName === 'a' && isLink(element)) view.links.push(element)
    if (!place.isInLink && (startsPointer || isControl(element))) view.controls.push({element, isMargin: place.isMargin})
    if (!place.isMargin && /auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight) {
      view.scrollers.push(element)
    }
  }

  function copyOfFrame(frame, place) {
    view.scrollers.push(frame.scrollingElement)
    const kids = copyOf(frame.body, place)?.kids || []
    return branch({tag: 'div', start: '<div>', isBlock: true, isFolded: false, element: frame.body}, kids)
  }

  // The links in a hidden element, since a menu that opens on hover still leads to pages.
  function linksIn(hidden) {
    const start = [hidden, ...hidden.querySelectorAll('a[href]')].filter(isLink).map(bareCopyOf).join('')
    return start ? atom(start) : null
  }

  const viewer = document.querySelector(CONTENT_FRAME), body = viewer ? viewer.contentDocument?.body : document.body
  if (body?.ownerDocument.scrollingElement) view.scrollers.push(body.ownerDocument.scrollingElement)
  view.listsRoutes = Boolean(viewer)
  const copy = body && copyOf(body, {})
  view.body = copy?.kids ? copy : branch({tag: 'body', start: '<body>', isFolded: false}, [])
  view.text = view.text.split('\n').map(line => line.trim()).filter(Boolean).join('\n')
  return view
}

// The markup before the body, except the <title>, which the crawler chooses.
function headOf() {
  const head = [...document.head?.children || []].filter(one => VERBATIM.has(one.localName)).map(one => one.outerHTML)
  return `<!DOCTYPE html>${startTag(document.documentElement, 'html')}<head>${head.join('')}</head>`
}
