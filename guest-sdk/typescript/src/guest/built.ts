// What the builder finds out once the bundle is whole. It puts JSON in the place of each of these texts.

/** The place in the author's own files, by the line of the bundle. */
export const PLACES: string = "@toolcell-places@";

/** The characters of each Unicode property that the bundle names, as the inside of a class, by its escape. */
export const PROPERTIES: string = "@toolcell-properties@";
