"""Writes a table and a model that learns from it."""

import numpy as np
import pandas as pd

import cmlang


def write(path, table):
    if isinstance(table, str):
        path.write_text(table, encoding="utf-8")
    else:
        pd.DataFrame(table).to_csv(path, index=False)
    return path


def model_of(folder, table, kind, *lines, data="", top="", file="rows.csv"):
    if table is not None:
        write(folder / file, table)
    text = f'{top}\ndata rows {{\nfile = "{file}"\n{data}\n}}\n{kind} net {{\n' + "\n".join(lines) + "\n}\n"
    return cmlang.load(write(folder / "model.cm", text))


def trained(*arguments, **options):
    return model_of(*arguments, **options).network("net")


def warnings_of(model):
    return "\n".join(map(str, model.warnings))


def values(result, key):
    return np.array(list(result[key].values()))


def sample(rows=60, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    table["soil"] = random.choice(["clay", "loam", "sand"], rows)
    table["y"] = 1 + 2 * table.a - table.b + (table.soil == "sand") + random.normal(size=rows)
    table["ok"] = np.where(table.y + random.logistic(size=rows) * 2 > 1, "yes", "no")
    return table
