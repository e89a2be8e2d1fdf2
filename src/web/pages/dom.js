// A page is a function from data to a tree of views. `render` changes only what differs from the last tree, so
// focus, selection and scrolling outlive a refresh. A string always becomes a text node: nothing parses markup.

/**
 * Attributes, and a few names with a meaning of their own.
 * @typedef {{
 *   key?: string | number,
 *   style?: Record<string, string | number>,
 *   on?: Record<string, (event: any) => void>,
 *   drawn?: (element: any) => void,
 *   dropped?: (element: any) => void,
 *   [attribute: string]: unknown,
 * }} Props
 */
/** @typedef {View | string | number | false | null | undefined | Children} Child */
/** @typedef {{[index: number]: Child, length: number}} Children */

const SVG = 'http://www.w3.org/2000/svg';
const NOT_ATTRIBUTES = new Set(['key', 'style', 'on', 'drawn', 'dropped', 'value']);

export class View {
  /** @param {string} tag @param {Props} props @param {Child[]} children */
  constructor(tag, props, children) {
    this.tag = tag;
    this.props = props;
    this.children = children;
  }
}

/**
 * `h('a.big', {href}, 'text')`. The props may be left out.
 * @param {string} selector a tag and its classes
 * @param {Props | Child} [first]
 * @param {...Child} rest
 */
export function h(selector, first, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const hasProps = first?.constructor === Object;
  const props = /** @type {Props} */ (hasProps ? first : {});
  const children = hasProps ? rest : [/** @type {Child} */ (first), ...rest];
  return new View(tag, {...props, class: [...classes, props.class].filter(Boolean).join(' ') || null}, children);
}

/** @typedef {{node: Element | Text, view: View | string, below: Map<string, Drawn>}} Drawn */
/** @typedef {(() => void)[]} Calls to be made once all is in the document */

/**
 * A child without a key is known by its place. Absent children and nested lists leave the others' places alone.
 * @param {Child} child @param {string} place @param {Map<string, View | string>} found
 */
function flatten(child, place, found) {
  if (Array.isArray(child)) {
    child.forEach((each, index) => flatten(each, `${place}.${index}`, found));
  } else if (child instanceof View) {
    const key = `${child.tag} ${child.props.key ?? place}`;
    found.set(found.has(key) ? key + place : key, child);
  } else if (child || child === 0) {
    found.set(place, String(child));
  }
  return found;
}

/** @type {WeakMap<EventTarget, Props['on']>} */
const handlers = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  handlers.get(/** @type {EventTarget} */ (event.currentTarget))?.[event.type]?.(event);
}

/** @param {HTMLElement} element @param {Props} old @param {Props} props */
function setProps(element, old, props) {
  for (const name of Object.keys({...old, ...props})) {
    const value = props[name];
    if (value === old[name] || NOT_ATTRIBUTES.has(name)) continue;
    // ARIA spells both truth values out.
    const isFlag = typeof value === 'boolean' && !name.startsWith('aria-');
    if (value === null || value === undefined || (isFlag && !value)) element.removeAttribute(name);
    else element.setAttribute(name, isFlag ? '' : String(value));
  }
  // The content security policy forbids the attribute `style`, but not the object.
  for (const name of Object.keys({...old.style, ...props.style})) {
    const value = props.style?.[name];
    if (value !== old.style?.[name]) element.style.setProperty(name, String(value ?? ''));
  }
  handlers.set(element, props.on);
  for (const type of Object.keys(props.on ?? {})) element.addEventListener(type, dispatch);
}

/** @param {Drawn} drawn */
function drop({node, view, below}) {
  below.forEach(drop);
  if (view instanceof View) view.props.dropped?.(node);
}

/** @param {Element} parent @param {View | string} view @returns {Drawn} */
function create(parent, view) {
  if (typeof view === 'string') return {node: document.createTextNode(view), view, below: new Map()};
  const isSvg = view.tag === 'svg' || parent.namespaceURI === SVG;
  const node = isSvg ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
  return {node, view: new View(view.tag, {}, []), below: new Map()};
}

/** @param {Drawn} drawn @param {View | string} view @param {Calls} afterwards */
function update(drawn, view, afterwards) {
  const old = drawn.view;
  drawn.view = view;
  if (old === view) return;
  if (typeof view === 'string' || typeof old === 'string') {
    drawn.node.textContent = String(view);
    return;
  }
  const element = /** @type {HTMLInputElement} */ (drawn.node);
  setProps(element, old.props, view.props);
  drawn.below = updateChildren(element, drawn.below, view.children, afterwards);
  const {value, drawn: onDrawn} = view.props;
  // What is being typed is newer than any view.
  const isTypedIn = view.tag === 'input' && element === document.activeElement;
  if (value !== undefined && !isTypedIn && element.value !== value) element.value = String(value);
  if (onDrawn) afterwards.push(() => onDrawn(element));
}

/** @param {Element} parent @param {Map<string, Drawn>} old @param {Child} children @param {Calls} afterwards */
function updateChildren(parent, old, children, afterwards) {
  const views = flatten(children, '', new Map());
  for (const [key, drawn] of old) {
    if (views.has(key)) continue;
    drawn.node.remove();
    drop(drawn);
  }
  /** @type {Map<string, Drawn>} */
  const kept = new Map();
  let next = parent.firstChild;
  for (const [key, view] of views) {
    const drawn = old.get(key) ?? create(parent, view);
    kept.set(key, drawn);
    update(drawn, view, afterwards);
    if (drawn.node === next) next = next.nextSibling;
    else parent.insertBefore(drawn.node, next);
  }
  return kept;
}

/** @type {WeakMap<Element, Map<string, Drawn>>} */
const roots = new WeakMap();

/** @param {Element} root @param {Child} children */
export function render(root, children) {
  const focused = document.activeElement;
  /** @type {Calls} */
  const afterwards = [];
  roots.set(root, updateChildren(root, roots.get(root) ?? new Map(), children, afterwards));
  // A row that has moved has lost the focus on the way.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({preventScroll: true});
  afterwards.forEach((call) => call());
}

/** @param {string} id of an element of index.html */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
