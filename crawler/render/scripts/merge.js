// Merges two snapshots of a page, so that a tab's content or a row that has disappeared keeps its place.

// The keys of the innermost blocks.
function leavesOf(copy) {
  if (!copy.leaves) {
    const keys = copy.hasBlocks ? copy.kids.flatMap(kid => [...leavesOf(kid)]) : copy.key ? [copy.key] : []
    copy.leaves = new Set(keys)
  }
  return copy.leaves
}

function countShared(one, other) {
  let count = 0
  for (const key of leavesOf(one)) count += leavesOf(other).has(key)
  return count
}

// Whether two nodes are the same part of the page at different times. A framework may reuse an element for another
// part.
function isSamePart(old, now) {
  if (old.tag !== now.tag || !now.key) return false
  if (!old.hasBlocks && !now.hasBlocks) return now.key.startsWith(old.key.replace(/(…|\.{3}).{0,20}$/, '') || old.key)
  const shared = countShared(old, now), fewer = Math.min(leavesOf(old).size, leavesOf(now).size)
  const isUnit = old.tag === 'tr' || (old.start.includes('role="tabpanel"') && !(old.start === now.start && now.element.id))
  if (isUnit) return shared === fewer
  return shared > 0 && (old.element === now.element || 2 * shared > fewer)
}

function merge(old, now) {
  if (old.key === now.key) return old.folded <= now.folded ? old : now
  if (!old.hasBlocks && !now.hasBlocks && isSamePart(old, now)) return now
  const unmatched = new Map()  // the places of the new kids, by key
  now.kids.forEach((kid, at) => unmatched.get(kid.key)?.push(at) ?? unmatched.set(kid.key, [at]))
  const olds = old.kids.filter(kid => kid.key), places = olds.map(kid => unmatched.get(kid.key)?.shift())
  const free = new Set([...unmatched.values()].flat().sort((a, b) => a - b))
  const slots = now.kids.map(kid => [kid]), first = []
  let last = first
  olds.forEach((kid, n) => {
    const at = places[n] ?? [...free].find(at => isSamePart(kid, now.kids[at]))
    if (at === undefined && LOADING.test(kid.key) && !/^h\d$/.test(kid.tag)) return  // a placeholder, now replaced
    if (at === undefined) return last.push(kid, atom(' '))
    free.delete(at)
    last = slots[at] = [merge(kid, now.kids[at])]
  })
  return branch(now, [...first, ...slots.flat()])
}
