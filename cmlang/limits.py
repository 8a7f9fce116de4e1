"""Limits of size and nesting. docs/limits.md lists them for users."""

FILE_BYTES = 200_000_000
CONCEPTS = 1_000_000
LINKS = 5_000_000
NESTING = 20
USE_DEPTH = 50
WITH_DEPTH = 50
DELAY = 1_000
PERIODS = 1_000
# The size of the number that names a period.
PERIOD_NUMBER = 1_000_000_000
STEPS = 100_000
# In one network: its inputs, inputs x rows, the words of one column, and a power.
INPUTS = 5_000
INPUT_CELLS = 100_000_000
# Copies of all the members of one ensemble.
MEMBERS = 2_000
# The units of one layer, the weights of an mlp, and those under Levenberg-Marquardt.
UNITS = 5_000
WEIGHTS = 5_000_000
LM_WEIGHTS = 3_000
EPOCHS = 1_000_000
# The rules of an anfis.
RULES = 256
GRID_UNITS = 40_000
# Rows that one associative memory stores.
PATTERNS = 5_000
# Of one timetable.
SECTIONS = 500
TRAINS = 5_000
TIMETABLE_EPOCHS = 10_000_000
WORDS = 500
POWER = 30
SAMPLES = 10_000_000
# Cases in the grid of one block.
CASES = 10_000
ERRORS = 500
UNPACKED_BYTES = 500_000_000
# Rows x columns of one worksheet, or of a matrix that is written.
TABLE_CELLS = 25_000_000
# Members x links of a panel.
PANEL_CELLS = 20_000_000
# Numbers kept for one run: concepts x steps of a trace, or of the past that delayed links read.
RUN_CELLS = 20_000_000
# Numbers kept for the spread of one run: concepts x draws, counting at most 10,000 draws.
SPREAD_CELLS = 500_000_000
# Of more uncertain links, the widest are tried one at a time. Of more concepts, the targets come first.
SENSITIVITY_LINKS = 2_000
SENSITIVITY_CONCEPTS = 1_000
# Concepts x (steps + 1) of a run whose path gets a spread.
BAND_CELLS = 5_000
DENSE_CELLS = 50_000_000
# Concepts in one loop without delay under the dendritic rule. Its gain is a dense eigenvalue problem.
LOOP_CONCEPTS = 2_000
# (Links + concepts + levers) x periods in one goal.
PLAN_CELLS = 5_000_000
# Levers x the periods in which they may move, in a goal that is searched or has a confidence.
SEARCH_MOVES = 5_000
# The highest confidence short of 100%. Each further 9 takes ten times the draws.
CONFIDENCE = 0.9999
SOLVER_SECONDS = 60.0
# Sums and squares of numbers up to this size stay finite.
MAGNITUDE = 1e100
# HiGHS reads 1e20 as infinite and refuses a coefficient above 1e15.
PLAN_MAGNITUDE = 1e15
# In an analysis: the loops listed, and the steps of the searches for loops, signs and paths.
LOOPS = 1_000
LOOP_SEARCH = 10_000_000
SIGN_SEARCH = 2_000_000
PATH_SEARCH = 20_000_000
# Concepts x (20 x concepts + links) of a map that gets its betweenness.
BETWEENNESS_STEPS = 30_000_000
INFLUENCE_SOURCES = 500
# Sets of links that `cm prune --within` tries to drop.
PRUNE_TRIALS = 2_000
