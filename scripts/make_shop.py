"""Write the made-up baskets of examples/data/shop.basket.

python scripts/make_shop.py
"""

from pathlib import Path

import numpy as np

TARGET = Path(__file__).parents[1] / "examples/data/shop.basket"
BASKETS = 1500

# The chance that anyone buys an item, whatever they came for.
STAPLES = {
    **{"milk": 0.45, "bread": 0.4, "bananas": 0.25, "eggs": 0.15, "apples": 0.15, "cheese": 0.12, "water": 0.12},
    **{"butter": 0.08, "onions": 0.08, "yogurt": 0.08, "coffee": 0.06, "chocolate": 0.06, "beer": 0.05},
    **{"tomatoes": 0.05, "soap": 0.04, "lemons": 0.03, "tea": 0.03, "salt": 0.02, "batteries": 0.02},
}
# The chance of each errand, and of each item on that errand.
ERRANDS = [
    (0.3, {"cereal": 0.6, "milk": 0.7, "yogurt": 0.4, "orange juice": 0.4, "coffee": 0.3, "bananas": 0.3}),
    (0.25, {"pasta": 0.8, "tomatoes": 0.7, "cheese": 0.5, "onions": 0.4, "red wine": 0.25}),
    (0.2, {"bread": 0.8, "butter": 0.5, "ham": 0.5, "cheese": 0.5, "jam": 0.3}),
    (0.12, {"flour": 0.8, "sugar": 0.7, "eggs": 0.7, "butter": 0.6, "chocolate": 0.3}),
    (0.12, {"beer": 0.7, "crisps": 0.8, "cola": 0.5}),
    (0.08, {"tea": 0.9, "biscuits": 0.6, "lemons": 0.2, "jam": 0.2}),
    (0.05, {"tequila": 0.9, "lemons": 0.8, "salt": 0.6}),
]


def basket(random: np.random.Generator) -> list[str]:
    lists = [STAPLES, *(items for chance, items in ERRANDS if random.random() < chance)]
    bought = {item for items in lists for item, chance in items.items() if random.random() < chance}
    return sorted(bought) or basket(random)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    lines = ["# Made-up baskets from scripts/make_shop.py", *(",".join(basket(random)) for _ in range(BASKETS))]
    TARGET.write_text("\n".join(lines) + "\n", "utf-8")
