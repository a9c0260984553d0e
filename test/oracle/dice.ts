import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";

export type Dice = ReturnType<typeof diceFor>;

export function diceFor(seed: number) {
  const generator = mersenne(seed);
  const below = (limit: number) => uniformInt(generator, 0, limit - 1);
  return {
    below,
    oneIn: (odds: number) => below(odds) === 0,
    pick: <T>(items: T[]): T | undefined => (items.length > 0 ? items[below(items.length)] : undefined),
  };
}
