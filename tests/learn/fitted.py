"""Writes a model with its data, and reads what was learned."""

import numpy as np

import cmlang


def load(folder, text, columns, data=""):
    cells = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    rows = [",".join("" if cell != cell else str(cell) for cell in row) for row in cells]
    (folder / "d.csv").write_text("\n".join([",".join(columns), *rows]))
    (folder / "m.cm").write_text(f'data d {{\nfile = "d.csv"\n{data}\n}}\n{text}')
    return cmlang.load(folder / "m.cm")


def fit(folder, text, columns, data=""):
    return load(folder, text, columns, data).fit(jobs=1).data


def of_links(found, key="weight"):
    return [link[key] for link in found["links"]]


def notes(found):
    return " ".join(found["notes"])


YEARS = {
    "year": np.arange(2019, 2024),
    "staff": np.array([40.0, 42, 45, 46, 50]),
    "projects": np.array([10.0, 12, 13, 16, 17]),
    "score": np.array([48.2, 50.9, 52.1, 55.4, 56.0]),
}
COLLEGE = """rule = dendritic
concept staff = 50
concept projects = 17
concept score = 56
staff, projects -> score : ?
"""
