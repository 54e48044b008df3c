// Reads and writes the sections of a WebAssembly file.

export interface Section {
  id: number;
  body: Buffer;
}

const HEADER = 8;
const CORE_MODULE = 1;

export function unsigned(value: number): Buffer {
  const bytes = [];
  for (; value >= 0x80; value = Math.floor(value / 0x80)) bytes.push((value & 0x7f) | 0x80);
  return Buffer.from([...bytes, value]);
}

export function sectionsOf(file: Buffer): Section[] {
  const sections = [];
  for (let at = HEADER; at < file.length; ) {
    const id = file[at++];
    let size = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      more = file[at] >= 0x80;
      size += (file[at++] & 0x7f) * 2 ** shift;
    }
    sections.push({ id, body: file.subarray(at, at + size) });
    at += size;
  }
  return sections;
}

export function encode({ id, body }: Section): Buffer {
  return Buffer.concat([Buffer.of(id), unsigned(body.length), body]);
}

/** A file of the same kind as `original`, with these sections. */
export function withSections(original: Buffer, sections: Section[]): Buffer {
  return Buffer.concat([original.subarray(0, HEADER), ...sections.map(encode)]);
}

export function customSection(name: string, content: Uint8Array): Buffer {
  return encode({ id: 0, body: Buffer.concat([unsigned(name.length), Buffer.from(name), content]) });
}

/** The module with the program's code. The others in a component only connect it to its imports. */
export function mainModule(sections: Section[]): Section {
  return sections.filter(({ id }) => id === CORE_MODULE).reduce((a, b) => (a.body.length > b.body.length ? a : b));
}
