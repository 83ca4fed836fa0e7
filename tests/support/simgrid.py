"""Runs flows in SimGrid, and prints when the last ends.

The file holds `rates`, in bytes a second by cable, and `flows`, each as its bytes and its cables.
"""

import json
import sys

import simgrid

with open(sys.argv[1]) as file:
    case = json.load(file)
settings = ["network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"]
engine = simgrid.Engine(["simgrid", *(f"--cfg={setting}" for setting in settings)])
zone = simgrid.NetZone.create_full_zone("fabric")
links = [zone.create_link(f"l{nth}", rate).seal() for nth, rate in enumerate(case["rates"])]
hosts = {}
for flow in case["flows"]:
    for name in flow["ends"]:
        if name not in hosts:
            hosts[name] = zone.create_host(name, 1.0).seal()
routed = set()
for flow in case["flows"]:
    if tuple(flow["ends"]) not in routed:
        routed.add(tuple(flow["ends"]))
        source, target = (hosts[name].netpoint for name in flow["ends"])
        route = [simgrid.LinkInRoute(links[cable]) for cable in flow["cables"]]
        zone.add_route(source, target, None, None, route, False)
zone.seal()


def send():
    transfers = [
        simgrid.Comm.sendto_async(*(hosts[name] for name in flow["ends"]), flow["bytes"])
        for flow in case["flows"]
    ]
    for transfer in transfers:
        transfer.wait()


simgrid.Actor.create("sender", next(iter(hosts.values())), send)
engine.run()
print(engine.clock)
