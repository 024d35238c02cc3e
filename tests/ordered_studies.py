"""Studies with yes/no and graded traits, simulated without the product."""

import numpy as np
import pandas as pd

SMOKING = np.array(["never", "former", "current"])
SEVERITY = np.array(["none", "mild", "moderate", "severe"])


def treatment(count=4000, seed=0):
    """High pressure is treated, which lowers later pressure by 10."""
    random = np.random.default_rng(seed)
    pressure = random.normal(150, 20, count)
    treated = (pressure - 160) / 8 + random.normal(size=count) > 0
    later = 30 + 0.8 * pressure - 10 * treated + random.normal(0, 8, count)
    return pd.DataFrame({"bp": pressure, "treated": np.where(treated, "yes", "no"), "later": later})


def smokers(count=3000, seed=0, smoke=None, diabetes=None):
    """age -> smoke -> bmi -> diabetes -> chd, and more. Two of them can be set."""
    random = np.random.default_rng(seed)
    age, noise = random.normal(50, 10, count), random.normal(size=(4, count))
    smoking = np.searchsorted([-0.2, 0.6], (age - 50) / 15 + noise[0])
    smoking = smoking if smoke is None else np.full(count, smoke)
    bmi = 27 + np.array([0, 2, 1])[smoking] + 3 * noise[1]
    ill = (bmi - 30) / 4 + 0.3 * smoking + noise[2] > 0
    ill = ill if diabetes is None else np.full(count, diabetes)
    chd = np.searchsorted([0.5, 1, 1.8], ill + (age - 50) / 20 + noise[3])
    columns = age, SMOKING[smoking], bmi, ill * 1, SEVERITY[chd]
    return pd.DataFrame(dict(zip(("age", "smoke", "bmi", "diabetes", "chd"), columns, strict=True)))


def weakly_confounded(count, seed, confounders=15, size=0.07):
    """Many covariates act a little on an exposure and on two results. It adds 0.3 to one."""
    random = np.random.default_rng(seed)
    causes, noise = random.normal(size=(confounders, count)), random.normal(size=(3, count))
    pull = size * causes.sum(axis=0)
    exposed = 1.5 * pull + noise[0] > 0
    frame = pd.DataFrame({f"c{i}": column for i, column in enumerate(causes)})
    level, ill = 0.3 * exposed + pull + noise[1], 1.5 * pull + noise[2] > 0.3
    return frame.assign(exposed=exposed * 1, level=level, ill=ill * 1)


def area_under_curve(risks, cases):
    ranks, cases = pd.Series(np.asarray(risks)).rank().to_numpy(), np.asarray(cases, dtype=bool)
    return (ranks[cases].mean() - (cases.sum() + 1) / 2) / (~cases).sum()
