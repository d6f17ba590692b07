"""A program that embeds the evaluator, and adds a predicate of its own. The patients are made up."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import pltr

patients = pd.read_csv(Path(__file__).parent / "data" / "patients.csv")

verdict = pltr.evaluate("R(age > old)[bp] >*mean;δ R(age <= old)[bp]", R=patients, old=65, δ=10)
print(verdict.sentence)


def trimmed(a, b, delta):
    """Yuen's test of 20% trimmed means."""
    return 1 - stats.ttest_ind(a - delta, b, equal_var=False, trim=0.2, alternative="greater").pvalue


session = pltr.Session({"R": patients})
session.add_predicate("trimmed", trimmed, characteristic=lambda values: stats.trim_mean(values, 0.2))
found = session.evaluate("find R(?c)[pulse] >*trimmed R(not ?c)[pulse] with ?c from {exercise, region, sex}")
print(found.summary)
for answer in found.to_pandas().itertuples():
    print(f"{answer.c}: {np.round(answer.effect, 1)} beats a minute more")

try:
    session.evaluate("R(aeg > 65)[bp] >*mean 120")
except pltr.Error as error:
    print(f"Column {error.column}: {error.message}; {error.hint}")
