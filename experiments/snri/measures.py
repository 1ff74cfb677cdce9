"""What the claims need beyond results.json."""

import kgbench

WHEAT = "07803545"
NAMED = {"07804771", "07808904", "07803093", "07803408", "07803310"}  # wild rice, tabbouleh, barley, bulgur, buckwheat


def wheat(folder):
    """The share of the paper's five among five replacements for wheat in each of its training facts."""
    run = kgbench.load(folder.path)
    data, drawn = run.dataset, set()
    for head, relation, tail in data.train[(data.train[:, ::2] == data.entities.index(WHEAT)).any(1)]:
        fact = data.entities[head], data.relations[relation], data.entities[tail]
        slot = "head" if fact[0] == WHEAT else "tail"
        drawn |= set(run.negatives(fact, "negatives.n=5", replace=slot, seed=run.results["seed"])[slot])
    return {"valid/wheat/named": len(drawn & NAMED) / len(NAMED)}


MEASURES = {"valid/wheat/named": wheat}
