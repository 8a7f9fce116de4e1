"""Matches the columns of a network behind `by` with the map's concepts."""

from collections.abc import Iterable, Mapping

from cmlang.diagnostics import Report, error
from cmlang.ir.learning import Network
from cmlang.ir.maps import Concepts, Map
from cmlang.text import did_you_mean, listed, one_of, spell


def target_of(concepts: Concepts, concept: int, network: Network) -> int:
    """Which of the network's targets the concept is."""
    own = network.frame.aliases.get(concepts.names[concept])
    for at, name in enumerate(network.targets):
        if len(network.targets) == 1 or network.frame.find(name) == own:
            return at
    if not network.targets:
        message = f"{spell(network.name)} is a {network.kind}, which predicts nothing"
        raise error(message, concepts[concept].places["by"], "name a network that has a predict line")
    predicts = listed(list(map(spell, network.targets)))
    message = f"{spell(network.name)} predicts {predicts}, and not {spell(concepts.names[concept])}"
    raise error(message, concepts[concept].places["by"], "give the concept the name of one of its targets")


def concepts_read(concepts: Concepts, concept: int, network: Network, columns: Iterable[str]) -> list[int]:
    """The concept that stands for each of these columns."""
    frame, place = network.frame, concepts[concept].places["by"]
    by_column = {
        column: concepts.index[name] for name, column in frame.aliases.items() if name in concepts.index
    }
    by_column[frame.column(network.targets[target_of(concepts, concept, network)], None)] = concept
    found = []
    for name in columns:
        if not frame.holds_numbers(column := frame.column(name, None)):
            message = f"{spell(network.name)} reads the text column {spell(name)}, and a concept is a number"
            raise error(message, place, "keep one of its words with a where line, or code it as 0 and 1")
        if column not in by_column:
            hint = did_you_mean(name, concepts.names) or f"declare it: concept {spell(name)} = ..."
            raise error(f"{spell(network.name)} reads {spell(name)}, which is no concept", place, hint)
        found.append(by_column[column])
    return found


def check_predicted(
    map: Map, networks: Mapping[str, Network], declared: Iterable[str], report: Report
) -> None:
    """`declared` has the names of networks with errors too."""
    concepts, known = map.concepts, sorted(declared)
    for at in concepts.by_network.tolist():
        concept = concepts[at]
        with report:
            if concept.by not in known:
                hint = (
                    one_of(concept.by or "", known)
                    if known
                    else "add one, such as: mlp net { predict y from x }"
                )
                raise error(f"there is no network {spell(concept.by or '')}", concept.places["by"], hint)
            if concept.held or map.selective[at]:
                why = "held" if concept.held else "a selective neuron"
                raise error(
                    f"{spell(concept.name)} is {why}, so no network can give its value",
                    concept.places["by"],
                    "drop one",
                )
            # Beside incoming links these serve learning, and with a range a squash sets the scale.
            scales = concept.range and not map.settings.dendritic
            for option, given in (("bias", concept.bias), ("squash", concept.squash and not scales)):
                if given and at not in map.links.target:
                    message = f"a network gives {spell(concept.name)} its value, so its {option} does nothing"
                    report.warn(message, concept.places[option], "take it out")
            if network := networks.get(concept.by or ""):
                read = concepts_read(concepts, at, network, (each.column for each in network.inputs))
                if at in read and concept.value is None:
                    message = f"{spell(concept.name)} follows from its own past, and has no value"
                    raise error(message, concept.places["by"], "give it one, or add: set from DATA at ROW")
