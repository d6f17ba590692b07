"""The table behind `pltr --demo`. Its patients are made up, and its effects planted."""

import numpy as np

from pltr.tables.column import BOOLEAN, DATE, Column, ColumnType, Kind
from pltr.tables.relation import Relation

ROWS = 2000
NOTICE = "The patients are made up: nothing found here says anything about real people."
THINGS_TO_TRY = (
    ("describe R", "what is in the table?"),
    ("R(age > 65)[bp] >*mean;5 R(age < 21)[bp]", "is it so, by more than 5?"),
    ("R(age > 65)[bp] >*mean;delta R(age < 21)[bp]", "by how much at least?"),
    ("find R(?c)[bp] >*mean;5 R(not ?c)[bp] top 5", "for whom is it so?"),
    ("smoker => bp > 140", "a rule"),
)


def patients() -> Relation:
    """bp rises with age and bmi, and is higher in men who smoke; pulse falls with exercise. The rest is noise."""
    random = np.random.RandomState(2027)  # unlike a Generator's, its stream is the same in every version of numpy
    age = random.randint(18, 91, ROWS).astype(np.int64)
    male = random.random_sample(ROWS) < 0.5
    smoker = random.random_sample(ROWS) < np.where(male, 0.32, 0.2)
    exercise = random.choice(3, ROWS, p=[0.35, 0.4, 0.25])
    bmi = np.exp(random.normal(3.28 - 0.03 * exercise, 0.15)).round(1)
    bp = random.normal(104 + 0.42 * age + 0.5 * (bmi - 26) + 12 * (male & smoker), 8 + 0.07 * age).round()
    pulse = random.normal(78 - 6 * exercise, 8).round()
    region = random.randint(0, 4, ROWS)
    visit = np.datetime64("2024-01-01") + random.randint(0, 731, ROWS)
    no_bp, no_bmi, not_asked = random.random_sample((3, ROWS)) < [[0.01], [0.03], [0.02]]
    return Relation.of(
        {
            "age": age,
            "bp": np.where(no_bp, np.nan, bp),
            "sex": Column(ColumnType(Kind.CATEGORY, ["female", "male"]), male.astype(np.int8)),
            "smoker": Column(BOOLEAN, np.where(not_asked, -1, smoker).astype(np.int8)),
            "bmi": np.where(no_bmi, np.nan, bmi),
            "pulse": pulse.astype(np.int64),
            "region": Column(ColumnType(Kind.CATEGORY, ["north", "south", "east", "west"]), region.astype(np.int8)),
            "exercise": Column(ColumnType(Kind.CATEGORY, ["low", "mid", "high"]), exercise.astype(np.int8)),
            "visit": Column(DATE, visit.astype("datetime64[us]")),
        }
    )
