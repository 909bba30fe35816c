// What a click would do, as far as markup and labels tell. Only a tab, a fold, a pager or "load more" may make requests.
const CONTROL = 'button, summary, a[href], [role=button], [role=tab], [role=link], [role=menuitem], [role=treeitem], [aria-expanded]'
const TAB = '[role=tab], [data-toggle=tab], [data-bs-toggle=tab], [data-toggle=pill], [data-bs-toggle=pill]'
const TAB_NAME = /(^|\s)(\w+-)?tabs?(-{1,2}|__)?(item|link|button|btn|title)?($|\s)/i
const FOLD = 'details:not([open]) > summary, [aria-expanded=false], .collapsed:is([data-toggle], [data-bs-toggle])'
const FOLD_NAME = /(accordion|collapse|collapsible|faq)[\w-]*(header|title|toggle|trigger|button|question)($|\s)/i
const POPUP = '[aria-haspopup]:not([aria-haspopup=false], [role=menuitem]), [role=combobox]'
const FIELD = 'input, select, textarea, label, [role=checkbox], [role=switch], [role=radio], [contenteditable]'
const MORE = new RegExp(String.raw`^\W*((load|show|view|see|read)( \d+)? (more|older|earlier|all)( \w+){0,2}|more( results)?` +
  String.raw`|older (posts|entries))[^a-z]*$|^(点击)?((加载|查看|显示|展开|載入|顯示)(更多|全部|全文).{0,4}|更多|展开|阅读全文)\W{0,3}$`, 'i')
const HARMFUL = /^\P{L}*(((log|sign)[ -]?(out|off)|delete|remove)\b|退出|注销|登出|删除|刪除|移除|🗑)/iu
// Labels that mark a button as a command. They do not apply to tabs, which may well be called "Pay".
const COMMAND = new RegExp(String.raw`^\P{L}*((destroy|erase|discard|clear|reset|revoke|unsubscribe|cancel|approve|reject` +
  String.raw`|confirm|submit|send|save|publish|pay|buy|vote|mark (as|all))\b.{0,20}` +
  String.raw`|(清空|重置|撤销|取消|批准|驳回|确认|提交|发送|保存|支付|购买).{0,4})$`, 'iu')
const PAGER_NAME = /pagina|paging|pager|分页/i
const NEXT = /^\P{L}*(go to )?next( page)?\P{L}*$|^[›»>→]$|^\P{L}*下一?[页頁]\P{L}*$/iu
const PREVIOUS = /^\P{L}*(go to )?prev(ious)?( page)?\P{L}*$|^[‹«<←]$|^\P{L}*上一?[页頁]\P{L}*$/iu
const MENU_BUTTON = '[aria-haspopup=menu], [aria-haspopup=true]'
const QUESTION = /[?？]\W*$/, CURRENT_NAME = /(^|[\s_-])(active|selected|current)($|\s)/i
const CARD_CHARACTERS = 1000  // a larger element only handles delegated clicks

const listeners = new WeakSet()
let listensToScrolling = false
wrap(EventTarget.prototype, 'addEventListener', (call, target, args) => {
  if (args[0] === 'click' && target) listeners.add(target)
  listensToScrolling ||= args[0] === 'scroll'
  return call.apply(target, args)
})

// No form is submitted, whether by a button or by a script.
listen(window, 'submit', event => { event.preventDefault(); event.stopImmediatePropagation() }, true)
HTMLFormElement.prototype.submit = () => {}

const ownerOf = element => element.ownerDocument.defaultView?.__siteseek
function labelOf(element) {
  const text = tidy(element.textContent)
  return /[\p{L}\p{N}]/u.test(text) ? text : element.ariaLabel || element.title || text
}
const isControl = element => element.onclick || element.matches(CONTROL) || ownerOf(element)?.listeners.has(element)

function isLink(element) {
  const href = element.localName === 'a' ? element.getAttribute('href') : null
  return Boolean(href) && !/^\s*(javascript:|#!?$)/i.test(href) && !(/^#[^/!]/.test(href) && element.matches(`${TAB}, ${FOLD}`))
}

// These make links with no text. The crawler tells from their attributes whether they may write (see actions.py).
const linkTo = (url, attributes = '') => `<a href="${escaped(url)}"${attributes}></a>`
function bareCopyOf(link) {
  const own = [...link.attributes].filter(({name}) => /^(rel|class|onclick|data-.*|hx-.*)$/.test(name))
  const label = labelOf(link) || link.querySelector('[alt]')?.alt || ''
  const pairs = [{name: 'aria-label', value: label.slice(0, 80)}, ...own]
  return linkTo(String(link.href), pairs.map(({name, value}) => ` ${name}="${escaped(value)}"`).join(''))
}

// 'next' or 'previous' for a control of a list's pager. Where it has only numbers, each of them is a 'next'.
function turnOf(element, label) {
  const says = (pattern, one) => pattern.test(labelOf(one)) || pattern.test(one.ariaLabel || '')
  const turn = says(NEXT, element) ? 'next' : says(PREVIOUS, element) ? 'previous' : null
  if (!turn && !/^\d{1,4}$/.test(label)) return null
  for (let box = element.parentElement, up = 0; box && up < 4; box = box.parentElement, up++) {
    if (!PAGER_NAME.test(`${nameOf(box)} ${box.id} ${box.ariaLabel}`)) continue
    if (element.form && element.type === 'submit') return null
    if (!turn && box.textContent.trim() === label) continue  // it wraps this one number
    return turn || ([...box.querySelectorAll('*')].some(one => says(NEXT, one)) ? null : 'next')
  }
  return null
}

// 'more', 'fold', 'tab', 'next' or 'previous'; 'other' for one that may lead to a route; null for one that is never clicked.
function kindOf(element) {
  const label = labelOf(element), name = nameOf(element)
  if (element.matches(`${FIELD}, :disabled, [aria-disabled=true]`) || label.length > CARD_CHARACTERS) return null
  if (HARMFUL.test(label) && !(QUESTION.test(label) && element.matches(FOLD))) return null
  const turn = turnOf(element, label)
  if (turn) return turn
  if (element.matches(TAB)) return 'tab'
  if (element.matches(FOLD) && !element.matches(POPUP)) return 'fold'
  if (COMMAND.test(label)) return null
  if (element.matches(POPUP)) return 'other'
  if (TAB_NAME.test(name) && !element.querySelector(CONTROL)) return 'tab'
  if (FOLD_NAME.test(name) && element.ariaExpanded !== 'true') return 'fold'
  if (element.form && element.type !== 'button') return null
  if (MORE.test(label)) return 'more'
  const isOpen = element.matches('summary, [aria-expanded=true]')
  return isOpen || element.matches('body, main, nav, aside, :has(h1, main)') || element.parentElement?.closest(`${TAB}, ${FOLD}`) ? null : 'other'
}

// Whether the content that the control opens is already in the page, and is more than a placeholder.
function isLoaded(element) {
  const size = node => tidy(node?.textContent || '').length
  if (element.localName === 'summary') return size(element.parentNode) - size(element) > 40
  return size(element.getRootNode().getElementById(element.getAttribute('aria-controls'))) > 40 && element.ariaSelected !== 'false'
}

// Whether a control without ARIA markup looks like a folded answer or one of a row of tabs.
function mayUnfold(element) {
  const row = [...element.parentElement?.children || []]
  return QUESTION.test(labelOf(element)) || (row.length > 1 && row.some(one => CURRENT_NAME.test(nameOf(one))))
}

// A key from the control's label and DOM path, which survives a re-render.
function keyOf(element) {
  let path = labelOf(element).slice(0, 80)
  for (let one = element; one.parentElement; one = one.parentElement) {
    let place = 0
    for (let before = one; (before = before.previousElementSibling);) place += before.localName === one.localName
    path += `/${one.localName}${place}${one.role === 'tabpanel' ? one.id : ''}`
  }
  return path
}

// A key that matches the same control on other pages.
const signatureOf = element => `${element.localName} ${labelOf(element).slice(0, 80) || nameOf(element)}`

function click(element) {
  const window = element.ownerDocument.defaultView, how = {bubbles: true, cancelable: true, composed: true, view: window}
  depth = 0
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) {
    element.dispatchEvent(new PointerEvent(type, {...how, pointerType: 'mouse', isPrimary: true}))
  }
}
