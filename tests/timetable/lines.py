"""Writes a small line, and a model with its timetable."""

import cmlang
from tests.networks.learners import write

SECTIONS = "from,to,run,tracks\nAsh,Birch,10,1\nBirch,Cedar,12,2\nCedar,Dale,7,1\n"
HEADER = "train,from,to,depart,arrive\n"
# They meet head on at the single track, so no timetable is without error.
CROSSING = "up,Ash,Birch,8:00,8:10\ndown,Birch,Ash,8:00,8:10\n"


def model_of(folder, trains=CROSSING, *lines, sections=SECTIONS, header=HEADER, file="t.csv", top=""):
    write(folder / "s.csv", sections)
    if trains is not None:
        write(folder / file, header + trains)
    lines = lines if "epochs" in "".join(lines) else (*lines, "epochs = 60")
    body = "\n".join(['sections = "s.csv"', f'trains = "{file}"', *lines])
    return cmlang.load(write(folder / "m.cm", f"{top}\ntimetable day {{\n{body}\n}}\n"))


def solved(*arguments, **options):
    return model_of(*arguments, **options).network("day").data
