// A value of the pipeline file is {text}, {literal}, {items} or {members: [{key, value}]}.
// A path is a list of keys and indexes.

export const text = value => ({ text: value });

export const object = values => ({ members: Object.entries(values).map(([key, value]) => ({ key, value })) });

// number is a number if it is spelt like one, and otherwise text, such as 10s or ${limit}.
export const number = typed => (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(typed) ? { literal: typed } : text(typed));

export const scalar = node => node?.text ?? node?.literal ?? '';

const child = (node, step) =>
  typeof step === 'number' ? node?.items?.[step] : node?.members?.find(member => member.key === step)?.value;

export const at = (node, ...path) => path.reduce(child, node);

// put returns a copy with a value set, or with undefined removed. A map that this
// empties goes too, unless it is within the first `keep` steps of the path.
export function put(node, path, value, keep = 0) {
  if (path.length === 0) return value;
  const [step, ...rest] = path;
  const inner = put(child(node, step), rest, value, keep - 1);
  if (typeof step === 'number') return { items: (node?.items ?? []).toSpliced(step, 1, ...(inner ? [inner] : [])) };
  const old = node?.members ?? [];
  const index = old.findIndex(member => member.key === step);
  const members = old.toSpliced(index < 0 ? old.length : index, 1, ...(inner ? [{ key: step, value: inner }] : []));
  return members.length > 0 || keep >= 0 ? { members } : undefined;
}

export const append = (list, item) => ({ items: [...(list?.items ?? []), item] });

// spell writes a value as JSON, on several lines if it is long.
export function spell(node, indent = '') {
  if (!node) return '';
  if (!node.items && !node.members) return node.text === undefined ? node.literal || 'null' : JSON.stringify(node.text);
  const inner = `${indent}  `;
  const [open, close] = node.items ? '[]' : '{}';
  const parts = node.items?.map(item => spell(item, inner)) ??
    node.members.map(({ key, value }) => `${JSON.stringify(key)}: ${spell(value, inner)}`);
  const line = parts.join(', ');
  return line.length <= 36 ? open + line + close : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
}
