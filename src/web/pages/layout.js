// Lays a DAG out in columns, from its first nodes on the left. What would not fit is folded into groups.

/**
 * A node or a group. One without nodes only keeps a way free for an edge that passes its column.
 * @typedef {{key: string, title: string, nodes: DagNode[], column: number, y: number, parents: Set<Box>}} Box
 */
/** @typedef {{columns: Box[][], edges: Box[][], height: number}} Layout an edge is the boxes on its way */

export const BOX = {width: 156, height: 48, gapX: 52, gapY: 12};
const MOST_ROWS = 16;
const MOST_PASSAGES = 2000;

/**
 * For each node's name, the length of the longest path to it.
 * @param {DagNode[]} nodes
 */
function depths(nodes) {
  const depth = new Map(nodes.map(({name}) => [name, 0]));
  /** @type {Map<string, DagNode[]>} */
  const children = new Map(nodes.map(({name}) => [name, []]));
  const unplaced = new Map(nodes.map((node) => [node, node.parents.filter((name) => depth.has(name)).length]));
  nodes.forEach((node) => node.parents.forEach((name) => children.get(name)?.push(node)));

  const placed = nodes.filter((node) => unplaced.get(node) === 0);
  for (const {name} of placed) {
    for (const child of children.get(name) ?? []) {
      depth.set(child.name, Math.max(Number(depth.get(child.name)), Number(depth.get(name)) + 1));
      unplaced.set(child, Number(unplaced.get(child)) - 1);
      if (unplaced.get(child) === 0) placed.push(child);
    }
  }
  return depth;
}

/** @template T, K @param {T[]} items @param {(item: T) => K} keyOf */
function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/**
 * Nodes stand alone if they fit, or else with those whose names differ only in numbers, or else all together.
 * @param {DagNode[]} nodes
 */
function fold(nodes) {
  if (nodes.length <= MOST_ROWS) return groupBy(nodes, ({name}) => name);
  const families = groupBy(nodes, ({name}) => name.replace(/\d+/g, '*'));
  return families.size <= MOST_ROWS ? families : new Map([[`${nodes[0].name}, …`, nodes]]);
}

/**
 * Puts each box level with its parents as far as its neighbours allow, which also untangles edges.
 * @param {Box[]} column
 */
function arrange(column) {
  const extent = (/** @type {Box} */ box) => (box.nodes.length > 0 ? BOX.height : 0) + BOX.gapY;
  for (const box of column) box.y = [...box.parents].reduce((sum, {y}) => sum + y, 0) / (box.parents.size || 1);
  column.sort((a, b) => a.y - b.y);

  // Boxes that would overlap form a run, which lies where its members want to be on average.
  /** @type {{boxes: Box[], top: number, height: number}[]} */
  const runs = [];
  for (const box of column) {
    let run = {boxes: [box], top: box.y - extent(box) / 2, height: extent(box)};
    for (let last = runs.at(-1); last && last.top + last.height > run.top; last = runs.at(-1)) {
      const boxes = [...last.boxes, ...run.boxes];
      const top = (last.top * last.boxes.length + (run.top - last.height) * run.boxes.length) / boxes.length;
      run = {boxes, top, height: last.height + run.height};
      runs.pop();
    }
    runs.push(run);
  }
  for (let {boxes, top} of runs) {
    for (const box of boxes) {
      box.y = top + extent(box) / 2;
      top += extent(box);
    }
  }
}

/** @param {DagNode[]} nodes @returns {Box[][]} */
export function columnsOf(nodes) {
  const depth = depths(nodes);
  const levels = [...groupBy(nodes, ({name}) => Number(depth.get(name)))].sort(([a], [b]) => a - b);
  return levels.map(([column, level]) => [...fold(level)].map(([title, members]) => ({
    key: `${column} ${title}`, title: members.length > 1 ? title : members[0].name,
    nodes: members, column, y: 0, parents: new Set(),
  })));
}

/**
 * Edges from columns that are not given are left out.
 * @param {Box[][]} columns @returns {Layout}
 */
export function layOut(columns) {
  const boxes = columns.flat();
  const first = boxes[0].column;
  const boxOf = new Map(boxes.flatMap((box) => box.nodes.map(({name}) => [name, box])));
  const rows = columns.map((column) => [...column]);
  /** @type {Map<string, Box>} All edges from one box share their way. */
  const passages = new Map();
  /** @type {Box[][]} */
  const edges = [];

  for (const box of boxes) {
    box.parents.clear();
    for (const parent of new Set(box.nodes.flatMap(({parents}) => parents.flatMap((name) => boxOf.get(name) ?? [])))) {
      const way = [parent];
      for (let column = parent.column + 1; column < box.column && passages.size < MOST_PASSAGES; column += 1) {
        const key = `${column} past ${parent.key}`;
        const passage = passages.get(key) ?? {key, title: '', nodes: [], column, y: 0, parents: new Set(way.slice(-1))};
        if (!passages.has(key)) rows[column - first].push(passage);
        passages.set(key, passage);
        way.push(passage);
      }
      box.parents.add(way[way.length - 1]);
      edges.push([...way, box]);
    }
  }
  rows.forEach(arrange);

  const all = rows.flat();
  const top = Math.min(...all.map(({y}) => y)) - BOX.height / 2;
  all.forEach((box) => (box.y -= top));
  return {columns, edges, height: Math.max(...all.map(({y}) => y)) + BOX.height / 2};
}
