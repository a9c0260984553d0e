// What a service says when one of its resources has changed. It is only a hint: it decides what is read, and nothing else.

/** Sent with a read, it keeps a replica that lags from answering with what it held before the change. */
export interface ReadToken {
  /** Of the tokens that share an id, the one with the highest sequence vouches for the rest. */
  id: string;
  sequence: number;
  value: string;
}

export interface ChangeNotice {
  endpoint: string;
  identity: string;
  /** The version that the change made, if it made one. */
  version?: string;
  token?: ReadToken;
}

/** The highest of each id. */
export function newestTokens(tokens: ReadToken[]): ReadToken[] {
  const newest = new Map<string, ReadToken>();
  for (const token of tokens) if (token.sequence >= (newest.get(token.id)?.sequence ?? 0)) newest.set(token.id, token);
  return [...newest.values()];
}
