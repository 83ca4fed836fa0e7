"""Prints the least time in which any routing carries some demands, by a linear program.

The file holds `arcs` as tail, head and rate, `demands` as source, target and bytes, and the nodes
that `forward`. The first number is over all paths, and the second over the shortest ones.
"""

import json
from collections import defaultdict

import highspy

with open("case.json") as file:
    case = json.load(file)
arcs, forward = case["arcs"], set(case["forward"])
demands = defaultdict(lambda: defaultdict(float))
for source, target, size in case["demands"]:
    demands[source][target] += size


def distances(source):
    found, level = {source: 0}, {source}
    while level:
        hops = found[next(iter(level))] + 1
        level = {
            head
            for tail, head, _ in arcs
            if tail in level and head not in found and (tail == source or tail in forward)
        }
        found.update(dict.fromkeys(level, hops))
    return found


def optimum(only_shortest):
    program = highspy.Highs()
    program.silent()
    time = program.addVariable()
    loads = defaultdict(list)
    for source, targets in demands.items():
        distance, balance = distances(source), defaultdict(list)
        for nth, (tail, head, _) in enumerate(arcs):
            if tail not in distance or not (tail == source or tail in forward):
                continue
            if not only_shortest or distance[head] == distance[tail] + 1:
                flow = program.addVariable()
                loads[nth].append(flow)
                balance[head].append(flow)
                balance[tail].append(-flow)
        assert targets.keys() <= balance.keys()
        for node, flows in balance.items():
            if node != source:
                program.addConstr(program.qsum(flows) == targets.get(node, 0.0))
    for nth, flows in loads.items():
        program.addConstr(program.qsum(flows) <= arcs[nth][2] * time)
    program.minimize(time)
    assert program.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return program.getObjectiveValue()


print(optimum(False), optimum(True))
