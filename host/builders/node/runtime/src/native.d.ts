// What `../rust/modules` gives to JavaScript. Each function is described there.

declare module "toolcell:native" {
  type Parts = [type: string, value: string][];

  const native: {
    stdinArrives(): Promise<void>;
    readStdin(waits: boolean): Uint8Array | undefined;
    write(descriptor: 1 | 2, data: string | Uint8Array): void;
    exit(status: number): never;
    settle(): void;
    hasJobs(): boolean;
    limitStack(): void;
    runBytecode(path: string, isSent: boolean): unknown;
    bindReactionsWith(binder: (handler: never) => unknown): void;
    zoneName(wanted: string): string | undefined;
    zoneNames(): string[];
    readZoneWith(setting: () => string): void;
    formatDate(tag: string, pattern: string, time: number, zone: string): Parts;
    localeForms(tag: string): [canonical: string, longest: string, shortest: string];
    localeFallbacks(tag: string): string[];
    roundNumber(number: string, scale: number, last: number, mode: string): string;
    formatDigits(tag: string, number: string, grouping: string): Parts;
    formatInStyle(tag: string, number: string, style: string, detail: string): string;
    compactExponent(tag: string, magnitude: number, isLong: boolean): number;
    compare(how: string, left: string, right: string): number;
    pluralCategory(tag: string, isOrdinal: boolean, number: string): Intl.LDMLPluralRule;
    pluralCategories(tag: string, isOrdinal: boolean): Intl.LDMLPluralRule[];
    formatList(tag: string, type: string, style: string, items: string[]): Parts;
    formatRelativeTime(tag: string, form: string, isAuto: boolean, number: string): string;
  };
  export default native;
}

/** The build puts the result of `../date-patterns.ts` here, as JSON. */
declare const DATE_PATTERNS: string;
